"""Print what the tests need, one requirement a line, without the packages named as arguments."""

import re
import sys
from configparser import ConfigParser
from pathlib import Path

setup = ConfigParser()
setup.read(Path(__file__).resolve().parents[1] / "setup.cfg")
for requirement in setup["options.extras_require"]["test"].strip().splitlines():
    if re.split(r"[^\w.-]", requirement)[0] not in sys.argv[1:]:
        print(requirement)
