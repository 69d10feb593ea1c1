"""One place and period of an archive, in a file that an auditor can verify alone."""
