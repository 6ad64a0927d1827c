"""nproc and lscpu."""

from oncall_env.commands.registry import Invocation, command
from oncall_env.host.procfs.system import CPU_FLAGS, CPU_MODEL


@command("nproc", "all ignore=", reports=True)
def nproc(run: Invocation) -> None:
    run.print(str(max(1, run.host.hardware.cores - max(0, run.options.integer("ignore", 0)))))


@command("lscpu", "e|extended", reports=True)
def lscpu(run: Invocation) -> None:
    cores = run.host.hardware.cores
    if "e" in run.options:
        run.print("CPU NODE SOCKET CORE L1d:L1i:L2:L3 ONLINE")
        run.stdout += [f"{n:3}    0      0 {n:4} {n}:{n}:{n}:0          yes\n" for n in range(cores)]
        return
    fields = {
        "Architecture": "x86_64",
        "CPU op-mode(s)": "32-bit, 64-bit",
        "Address sizes": "46 bits physical, 48 bits virtual",
        "Byte Order": "Little Endian",
        "CPU(s)": cores,
        "On-line CPU(s) list": f"0-{cores - 1}",
        "Vendor ID": "GenuineIntel",
        "Model name": CPU_MODEL,
        "CPU family": 6,
        "Model": 85,
        "Thread(s) per core": 1,
        "Core(s) per socket": cores,
        "Socket(s)": 1,
        "Stepping": 7,
        "BogoMIPS": 4999.99,
        "Flags": CPU_FLAGS,
        "Hypervisor vendor": "KVM",
        "Virtualization type": "full",
        "NUMA node(s)": 1,
    }
    for name, value in fields.items():
        run.print(f"{name + ':':33}{value}")
