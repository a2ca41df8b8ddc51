import argparse
import logging
import tempfile
import warnings
from pathlib import Path

from tests import faults
from tests.faults.rounds import run
from tests.server import drop_settings_from_the_environment

parser = argparse.ArgumentParser(description=faults.__doc__)
parser.add_argument("--rounds", type=int, default=200)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--folder", help="for the home; one on a file system of under 500 MB is really filled")
parser.add_argument("--no-models", action="store_true")
options = parser.parse_args()

drop_settings_from_the_environment()
logging.getLogger("mail.log").setLevel(logging.ERROR)
warnings.filterwarnings("ignore", "Requiring AUTH")
logs = Path(tempfile.mkdtemp(prefix="recuerda-faults-"))
home = Path(tempfile.mkdtemp(dir=options.folder or logs), "home")
print(f"The home is {home}, and the logs are in {logs}.")
print(dict(run(home, logs, options.rounds, options.seed, has_models=not options.no_models)))
