#!/usr/bin/env python3
import sys

from testrunner import run

if __name__ == "__main__":
    sys.exit(run(lambda child: child.expect_exact("SUCCESS")))
