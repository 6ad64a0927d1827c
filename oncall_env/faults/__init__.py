"""Faults: changes to a healthy world, each with an expert's way to find and repair it.

Each file in `host`, `cluster` and `triage` registers its own fault. All that a fault's author needs is
exported here; see `docs/writing-a-fault.md`. A fault may use `host`, `cluster` and `common`.
"""

import importlib
import pkgutil

from oncall_env.causes import Cause
from oncall_env.cluster.programs import Build
from oncall_env.cluster.provision.shop import ShopRole
from oncall_env.cluster.world import Cluster
from oncall_env.common.protocol import Play
from oncall_env.common.rng import Draw, Pool, words
from oncall_env.common.units import DAY, GB, HOUR, KB, MB, MINUTE
from oncall_env.faults import injection
from oncall_env.faults.cluster.common import checks as cluster_checks
from oncall_env.faults.cluster.common import steps as cluster_steps
from oncall_env.faults.cluster.common.fault import Lead, ReleaseFault, ShopFault
from oncall_env.faults.cluster.common.scene import ShopScene
from oncall_env.faults.cluster.common.survey import ShopSurvey, query
from oncall_env.faults.fault import Fact, Finding, Injection
from oncall_env.faults.host.common.configs import read_config
from oncall_env.faults.host.common.errors import error_fact, find_error, has_error
from oncall_env.faults.host.common.fault import HostFault, Layer, Plan, PlannedFault, Scene
from oncall_env.faults.host.common.lookups import read_secret
from oncall_env.faults.host.common.proxy_steps import find_limit
from oncall_env.faults.host.common.staging import (
    MEMORY_FACT,
    add_drop_in,
    disk_fact,
    edit,
    fill,
    has_room,
    is_up,
    job_fact,
    let_dependants_give_up,
    let_it_crash_twice,
    reconfigure,
    site_file,
    spare_port,
    start_hog,
    units_of,
)
from oncall_env.faults.host.common.steps import (
    RELOAD_NGINX,
    compare_ports,
    file_that_sets,
    find_hog,
    find_large_files,
    inspect_job,
    override,
    previous_release,
    read_notes,
    read_unit,
    recent_changes,
    status_below,
)
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.pages import Page
from oncall_env.faults.reading import Stumped, find, read_log, require, run
from oncall_env.host.history import Trace
from oncall_env.host.layout import Directory, File, Symlink, plant
from oncall_env.host.machine import Host
from oncall_env.host.programs.proxies import proxy_of
from oncall_env.host.programs.proxy_limits import Limit
from oncall_env.host.provision.adhoc import JobProfile, Launcher, start_job
from oncall_env.host.provision.blueprint import ANY_HOST, Needs
from oncall_env.host.provision.etckeeper.edits import recorded
from oncall_env.host.provision.etckeeper.notes import note_change
from oncall_env.host.provision.releases import restart
from oncall_env.host.runtimes import Error
from oncall_env.host.site import Role

__all__ = [
    "ANY_HOST",
    "DAY",
    "GB",
    "HOUR",
    "KB",
    "MB",
    "MEMORY_FACT",
    "MINUTE",
    "RELOAD_NGINX",
    "Build",
    "Cause",
    "Cluster",
    "Directory",
    "Draw",
    "Error",
    "Fact",
    "File",
    "Finding",
    "Host",
    "HostFault",
    "Injection",
    "JobProfile",
    "Launcher",
    "Layer",
    "Lead",
    "Limit",
    "Needs",
    "Page",
    "Plan",
    "PlannedFault",
    "Play",
    "Pool",
    "ReleaseFault",
    "Role",
    "Scene",
    "ShopFault",
    "ShopRole",
    "ShopScene",
    "ShopSurvey",
    "Stumped",
    "Survey",
    "Symlink",
    "Trace",
    "add_drop_in",
    "cluster_checks",
    "cluster_steps",
    "compare_ports",
    "disk_fact",
    "edit",
    "error_fact",
    "file_that_sets",
    "fill",
    "find",
    "find_error",
    "find_hog",
    "find_large_files",
    "find_limit",
    "has_error",
    "has_room",
    "injection",
    "inspect_job",
    "is_up",
    "job_fact",
    "let_dependants_give_up",
    "let_it_crash_twice",
    "note_change",
    "override",
    "plant",
    "previous_release",
    "proxy_of",
    "query",
    "read_config",
    "read_log",
    "read_notes",
    "read_secret",
    "read_unit",
    "recent_changes",
    "reconfigure",
    "recorded",
    "require",
    "restart",
    "run",
    "site_file",
    "spare_port",
    "start_hog",
    "start_job",
    "status_below",
    "units_of",
    "words",
]

for _module in pkgutil.walk_packages(__path__, f"{__name__}."):
    importlib.import_module(_module.name)
