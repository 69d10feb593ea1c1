from support.captures import pcapng
from system.tools.test_captures import GENUINE, carriers, put


def seeds():
    return [pcapng([frame[:2] for frame in each]) for each in carriers(put(GENUINE)).values()]
