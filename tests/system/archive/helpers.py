"""The commands that most tests of the archive run. `site.db` stands for either database."""

import csv

DAY = 86400
NEW_YEAR = 1_704_067_200  # 2024


def record(torpor, broker, *flags, code=0):
    return torpor("archive", "record", broker.uri, "site.db", "--once", *flags, code=code)


def export(torpor, *flags, code=0, source="site.db"):
    result = torpor("archive", "export", source, *flags, code=code)
    return list(csv.DictReader(result.stdout.splitlines()))


def values(rows):
    return [int(row["value"]) for row in rows]


def verify(torpor, *flags, code=0, source="site.db"):
    return torpor("archive", "verify", source, *flags, code=code).stdout


def enroll(torpor, sensor, name, room, *flags):
    row = f"identity,name,location\n{sensor.identity},{name},{room}\n"
    torpor("enroll", "-", "--allow", "allow", *flags, stdin=row)
