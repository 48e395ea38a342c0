"""Print what setup.cfg asks for, one requirement a line.

    requirements.py python                  the oldest Python
    requirements.py oldest [PACKAGE ...]    what the tests need, each at its lower bound
    requirements.py newest [PACKAGE ...]    what the tests need

The packages named are left out.
"""

import re
import sys
from configparser import ConfigParser
from pathlib import Path

setup = ConfigParser()
setup.read(Path(__file__).resolve().parents[1] / "setup.cfg")
mode, *left_out = sys.argv[1:]


def requirements(text: str) -> list[str]:
    return text.strip().splitlines()


def package(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement)[0]


def at_lower_bound(requirement: str) -> str:
    version, semicolon, condition = requirement.partition(";")
    return version.replace(">=", "==") + semicolon + condition


if mode == "python":
    print(at_lower_bound("python" + setup["options"]["python_requires"]))
else:
    extras = setup["options.extras_require"]
    needed = requirements(setup["options"]["install_requires"]) + requirements(extras["test"])
    wanted = set(map(package, needed)) - set(left_out)
    # A bound that the extra of one feature states holds in the tests too.
    stated = [*needed, *(line for extra in extras.values() for line in requirements(extra))]
    for requirement in dict.fromkeys(stated):
        if package(requirement) in wanted:
            print(at_lower_bound(requirement) if mode == "oldest" else requirement)
