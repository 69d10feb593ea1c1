"""Runs tests/riot/cores on QEMU's micro:bit, with more flash and RAM than the real one has.

As a program, `enlarged.py ELF WORDS...` stands in for a driver: it passes on stdin and stdout.
"""

import subprocess
import sys
import threading

# As in that application's Makefile
MEMORIES = {"flash-size": 0x100000, "sram-size": 0x1000000}


def qemu(elf, memories=MEMORIES):
    sizes = [f"-global nrf51-soc.{name}={size}" for name, size in memories.items()]
    options = " ".join(["-machine microbit -display none -monitor none -serial stdio", *sizes])
    return ["qemu-system-arm", *options.split(), "-device", f"loader,file={elf}"]


def drive(elf, *words):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    board = subprocess.Popen(qemu(elf), **pipes, text=True, errors="replace", bufsize=1)

    def pass_input():
        board.stdin.write(" ".join(words) + "\n")
        board.stdin.writelines(sys.stdin)
        board.kill()

    assert board.stdout.readline() == "ready\n"
    threading.Thread(target=pass_input, daemon=True).start()
    for line in board.stdout:
        print(line, end="", flush=True)
        if line.startswith("verdict: ") or "RIOT kernel panic" in line:
            board.kill()
            sys.exit(1)


if __name__ == "__main__":
    drive(*sys.argv[1:])
