"""certbot, for the site's one certificate."""

import re
import shlex
from contextlib import suppress

from oncall_env.commands.applications.transfer import PATIENCE
from oncall_env.commands.network.host import AUTHORITY_PORT, HostNetwork
from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.commands.sockets.names import name_error
from oncall_env.common.rng import stream
from oncall_env.common.times import format_time
from oncall_env.common.units import DAY, HOUR
from oncall_env.host import certificates, network
from oncall_env.host.certificates import RENEWED_WITHIN, Certificate
from oncall_env.host.provision.surroundings import certificate_text

_OPTIONS = (
    "q|quiet force-renewal|force-renew|renew-by-default dry-run cert-name= pre-hook= deploy-hook|renew-hook= "
    "post-hook= n|non-interactive no-random-sleep-on-renew version"
)
_HOOK_KEYS = {"pre-hook": "pre_hook", "deploy-hook": "renew_hook", "post-hook": "post_hook"}
_RULE = " ".join("-" * 40)


@command("certbot", _OPTIONS)
def certbot(run: Invocation) -> None:
    verb, domain = " ".join(run.operands) or "run", run.host.site.domain
    if "version" in run.options:
        run.print("certbot 2.1.0")
    elif verb not in ("renew", "certificates"):
        raise UsageError(f"unsupported subcommand '{verb}': only renew and certificates can be run here")
    elif run.call.user.uid:
        raise UsageError("[Errno 13] Permission denied: '/var/log/letsencrypt/.certbot.lock'")
    elif run.options.value("cert-name", domain) != domain:
        raise UsageError(f"No certificate found with name {run.options.value('cert-name')}.")
    else:
        (_renew if verb == "renew" else _list)(run)


def _tell(run: Invocation, text: str) -> None:
    if "q" not in run.options:
        run.print(text)


def _path(run: Invocation, name: str = "fullchain.pem") -> str:
    return f"{certificates.live_directory(run.host.site.domain)}/{name}"


def _installed(run: Invocation) -> Certificate | None:
    try:
        return certificates.parse(run.read(_path(run)).data)
    except OSError:
        return None


def _list(run: Invocation) -> None:
    run.reports = True
    certificate = _installed(run)
    if certificate is None:
        _tell(run, f"\n{_RULE}\nNo certificates found.\n{_RULE}")
        return
    left = certificate.ends - run.host.clock.now
    span = f"{left // DAY} day{'s' * (left >= 2 * DAY)}" if left >= DAY else f"{left // HOUR} hour(s)"
    status = f"VALID: {span}" if left > 0 else "INVALID: EXPIRED"
    _tell(
        run,
        f"\n{_RULE}\nFound the following certs:\n  Certificate Name: {run.host.site.domain}\n"
        f"    Serial Number: {certificate.mark:x}\n    Key Type: ECDSA\n    Domains: {certificate.name}\n"
        f"    Expiry Date: {format_time(certificate.ends, '%Y-%m-%d %H:%M:%S')}+00:00 ({status})\n"
        f"    Certificate Path: {_path(run)}\n    Private Key Path: {_path(run, 'privkey.pem')}\n{_RULE}",
    )


def _renew(run: Invocation) -> None:
    domain, certificate, dry = run.host.site.domain, _installed(run), "dry-run" in run.options
    _tell(run, f"\n{_RULE}\nProcessing {_renewal_file(run)}\n{_RULE}")
    forced = dry or "force-renewal" in run.options
    if certificate and certificate.ends - run.host.clock.now > RENEWED_WITHIN and not forced:
        _tell(
            run,
            f"Certificate not yet due for renewal\n\n{_RULE}\n"
            "The following certificates are not due for renewal yet:\n"
            f"  {_path(run)} expires on {format_time(certificate.ends, '%Y-%m-%d')} (skipped)\n"
            f"No renewals were attempted.\n{_RULE}",
        )
        return
    _run_hook(run, "pre-hook")
    _tell(run, f"{'Simulating renewal of' if dry else 'Renewing'} an existing certificate for {domain}")
    kind = "simulated renewals" if dry else "renewals"
    if problem := _obstacle(run) or (None if dry else _install(run)):
        run.warn(line := f"Failed to renew certificate {domain} with error: {problem}")
        run.sources.append(line)
        run.warn(f"All {kind} failed. The following certificates could not be renewed:")
        run.warn(f"  {_path(run)} (failure)\n1 renew failure(s), 0 parse failure(s)")
        run.exit_code = 1
    else:
        if not dry:
            _save_hooks(run)
            _run_hook(run, "deploy-hook")
        _tell(run, f"\n{_RULE}\nCongratulations, all {kind} succeeded: \n  {_path(run)} (success)\n{_RULE}")
    _run_hook(run, "post-hook")


def _obstacle(run: Invocation) -> str | None:
    """What keeps it from the certificate authority."""
    host, name = run.host, run.host.outside.authority
    try:
        address = network.resolve(host, name)
        HostNetwork(host).connect(address, AUTHORITY_PORT)
    except network.UnknownName as error:
        return f"Requesting {name}/directory: {name_error(error)}"
    except ConnectionRefusedError:
        return f"Requesting {name}/directory: Connection refused"
    except network.Unreachable:
        run.wait(int(PATIENCE))
        return f"Requesting {name}/directory: Connection timed out"
    if HostNetwork(host).is_authority(address):
        return None
    return f"Requesting {name}/directory: certificate verify failed"


def _install(run: Invocation) -> str | None:
    host, key = run.host, _path(run, "privkey.pem")
    try:
        host.fs.mkdir(certificates.live_directory(host.site.domain), parents=True)
        if not host.fs.find(key):
            secret = stream(host.seed, "key", host.clock.now).randbytes(48)
            host.fs.write(key, certificates.pem_block("PRIVATE KEY", secret).encode())
            host.fs.retag(key, mode=0o600)
        # It is dated an hour back, for clients whose clocks are slow.
        host.fs.write(_path(run), certificate_text(host, host.clock.true_time - HOUR).encode())
    except OSError as error:
        return f"[Errno {error.errno}] {error.strerror}: '{error.filename}'"
    return None


def _renewal_file(run: Invocation) -> str:
    return f"/etc/letsencrypt/renewal/{run.host.site.domain}.conf"


def _hook(run: Invocation, kind: str) -> str:
    """From the option, or else the defaults, or else what the last renewal saved."""
    names = f"{kind}|{_HOOK_KEYS[kind]}".replace("_", "[_-]").replace("-hook", "[_-]hook")
    files = filter(None, map(run.host.fs.find, [_renewal_file(run), "/etc/letsencrypt/cli.ini"]))
    text = b"\n".join(file.data for file in files).decode(errors="replace")
    saved = re.findall(rf"^(?:{names}) *= *(.*)", text, re.MULTILINE)
    return run.options.value(kind, saved[-1].strip('"') if saved else "")


def _save_hooks(run: Invocation) -> None:
    hooks = {key: hook for kind, key in _HOOK_KEYS.items() if (hook := _hook(run, kind))}
    if any(kind in run.options for kind in _HOOK_KEYS):
        lines = "".join(f"{key} = {hook}\n" for key, hook in hooks.items())
        with suppress(OSError):
            run.host.fs.mkdir("/etc/letsencrypt/renewal", parents=True)
            run.host.fs.write(_renewal_file(run), f"[renewalparams]\n{lines}".encode())


def _run_hook(run: Invocation, kind: str) -> None:
    """The programs in the hook's directory, and then the option's script. A failure fails no renewal."""
    host, domain = run.host, run.host.site.domain
    directory = f"/etc/letsencrypt/renewal-hooks/{kind.removesuffix('-hook')}"
    programs = host.fs.listdir(directory) if host.fs.find(f"{directory}/") else []
    scripts = [shlex.quote(f"{directory}/{name}") for name, node in programs if node.mode & 0o111]
    env = {**run.call.env, "RENEWED_DOMAINS": domain, "RENEWED_LINEAGE": certificates.live_directory(domain)}
    for script in filter(None, [*scripts, _hook(run, kind)]):
        if status := run.execute(run.call._replace(name="bash", argv=["-c", script], stdin=None, env=env)):
            run.warn(f"Hook '{kind}' reported error code {status}")
