"""An import's messages name flags and commands. In the form, they name its controls instead."""

import re
from dataclasses import replace
from typing import Any

from crawlscope.api import ImportOptions, Job

_CONTROLS = {
    r"--column \S+=NAME": "the column picker",
    r"`crawlscope crawl`(?: or `crawlscope label`)?": "the Common Crawl page",
    r"`crawlscope undo[^`]*`": "the Storage page",
    **{f"--{name.replace('_', '-')}": f"“{rule.title}”" for name, rule in ImportOptions.rules().items()},
}


def reworded(message: str, upload_folder: str | None = None) -> str:
    """With `upload_folder`, the files in it also go by their names alone."""
    if upload_folder:
        message = message.replace(f"{upload_folder}/", "")
    for pattern, control in _CONTROLS.items():
        message = re.sub(rf"(?<![\w/-]){pattern}(?![\w-])", control, message)
    return message


def reworded_job(job: Job) -> Job:
    """A job with its error and all the sentences of its outcome reworded."""

    def rewritten(value: Any) -> Any:
        if isinstance(value, dict):
            return {rewritten(key): rewritten(item) for key, item in value.items()}
        if isinstance(value, list):
            return [rewritten(item) for item in value]
        return reworded(value, job.arguments.get("uploads")) if isinstance(value, str) else value

    return replace(job, error=rewritten(job.error), outcome=rewritten(job.outcome))
