"""Stan itself: the toolchain, the cache of compiled programs, and running chains."""

from pystanmodels.engine.compilation import compile_program
from pystanmodels.engine.data import write_data
from pystanmodels.engine.density import laplace, log_density
from pystanmodels.engine.installation import Status, install, status
from pystanmodels.engine.machine import usable_cores
from pystanmodels.engine.options import check_options
from pystanmodels.engine.output import Chains
from pystanmodels.engine.sampling import sample
from pystanmodels.engine.source import standalone_source
from pystanmodels.engine.toolchain import cmdstan_version

__all__ = [
    "Chains",
    "Status",
    "check_options",
    "cmdstan_version",
    "compile_program",
    "install",
    "laplace",
    "log_density",
    "sample",
    "standalone_source",
    "status",
    "usable_cores",
    "write_data",
]
