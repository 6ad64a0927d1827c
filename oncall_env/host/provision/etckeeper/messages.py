"""What people write about a commit: what they meant by it. Guilty and innocent ones are worded alike."""

import posixpath
import re

from oncall_env.common.line_diff import hunks
from oncall_env.common.rng import Draw, Pool
from oncall_env.host.git.objects import Blob

_OF_A_SETTING = Pool(
    (
        "{subject}: update {key}",
        "Adjust {key} in {subject}",
        "{subject}: set {key} as agreed in review",
        "Revisit {key} for {subject}",
        "{subject}: bring {key} in line with staging",
        "Change {key} ({subject})",
    ),
    ("{subject}: new {key}", "Review {key} of {subject}"),
)
_OF_A_FILE = Pool(
    (
        "Tidy up {subject}",
        "Prepare {subject} for the next release",
        "{subject}: follow up on the capacity review",
        "Sync {subject} with the template",
        "{subject}: findings of the security audit",
        "Housekeeping in {subject}",
        "{subject}: same as on the other hosts",
        "Apply review comments to {subject}",
        "{subject}: planned maintenance",
    ),
    ("Standardise {subject}", "{subject}: actions from the retro", "Carry {subject} over from the new image"),
)
_KEY = re.compile(r'\W*([A-Za-z][\w.-]{2,30})"?\s*[=:\s]\s*\S')


def message_for(path: str, old: Blob | None, new: Blob | None, draw: Draw) -> str:
    folder, name = posixpath.split(path)
    has_own_folder = folder and "/" not in folder and not folder.endswith(".d")
    subject = posixpath.basename(folder) if has_own_folder or folder.endswith(".service.d") else name
    before, after = (blob.lines if blob else [] for blob in (old, new))
    changed = [after[number] for hunk in hunks(before, after) for number in hunk.new]
    keys = [match[1] for line in changed if (match := _KEY.match(line))]
    wording = draw.pick(_OF_A_SETTING if keys and draw.random() < 0.4 else _OF_A_FILE)
    message = wording.format(subject=subject.removesuffix(".d"), key=draw.choice(keys or [""]))
    return f"{message} (CHG-{draw.randrange(1000, 9999)})" if draw.random() < 0.25 else message
