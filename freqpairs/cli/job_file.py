"""`--config FILE.toml`: options in a file, with `${name}` for what a scheduler passes as `--var name=value`."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from freqpairs.errors import UsageError, excerpt, printable
from freqpairs.options import values
from freqpairs.options.base import Spec, closest_option, field_name, spelled

# A value may land inside a string in --where, so it must not be able to end one.
_SAFE_VALUE = re.compile(r"[^'\"`\\\x00-\x1f]*")


def read_job_file(path: str, assignments: Sequence[str], specs: Mapping[str, Spec]) -> dict[str, Any]:
    """Return the file's unchecked values by the options' names, with the variables filled in."""
    import tomllib  # It is slow to load, and most runs have no job file.

    shown = printable(path)
    try:
        content = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"cannot read the job file {shown}: {error.strerror}") from None
    except ValueError as error:
        raise UsageError(f"the job file {shown} is not TOML in UTF-8: {printable(str(error))}") from None
    try:
        unused = values.settings(assignments)
        variables = values.settings(content.pop("var", {})) | unused
    except ValueError:
        raise UsageError("--var must be NAME=VALUE, with one value for each name") from None

    def variable(match: re.Match[str]) -> str:
        if match[1] not in variables:
            raise UsageError(f"{shown} uses {match[0]}. Give it with --var {match[1]}=VALUE")
        if not _SAFE_VALUE.fullmatch(variables[match[1]]):
            raise UsageError(f"--var {match[1]} must hold no quotes, backslashes or control characters")
        unused.pop(match[1], None)
        return variables[match[1]]

    def substitute(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(substitute, value))
        if isinstance(value, dict):
            return {key: substitute(each) for key, each in value.items()}
        return re.sub(r"\$\{([^{}]*)\}", variable, value) if isinstance(value, str) else value

    options = {field_name(key, specs): substitute(value) for key, value in content.items()}
    if unused:  # If it is misspelt, the default would stay in force without a word.
        raise UsageError(f"{shown} does not use the --var {excerpt(min(unused))}. Check its spelling")
    for key in content:
        if field_name(key, specs) not in (*specs, "input"):
            close = closest_option(key, [*specs, "input"])
            hint = f"; did you mean {spelled(close).removeprefix('--')}?" if close else ""
            raise UsageError(f"in {shown}, there is no option {excerpt(key)}{hint}")
    try:
        return options | {"input": values.many(values.text)(options.get("input", ()))}
    except ValueError:
        raise UsageError(
            f"in {shown}, input must be a path or a list of paths, but got {excerpt(options['input'])}"
        ) from None
