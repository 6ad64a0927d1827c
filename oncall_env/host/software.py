"""The software that every host is built with: its programs, and the files of /proc."""

from oncall_env.host import procfs, programs
from oncall_env.host.machine import Software
from oncall_env.host.programs.stores import ticks

DEBIAN = Software(programs.start_program, programs.run_program, procfs.lookup, ticks.tick)
