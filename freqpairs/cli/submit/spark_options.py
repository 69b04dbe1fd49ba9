"""Read the options for spark-submit, to learn which settings the user and spark-defaults.conf have set."""

import itertools
from pathlib import Path
from typing import NamedTuple

from freqpairs.errors import UsageError, excerpt, is_secret, redact
from freqpairs.spark.classic.settings import parse_properties

# These options of spark-submit take no value.
_FLAGS = "--verbose", "-v", "--supervise", "--load-spark-defaults", "--version"
# These are another way to write a setting.
_SETTING_OF = {
    "--master": "spark.master",
    "--deploy-mode": "spark.submit.deployMode",
    "--name": "spark.app.name",
    "--driver-memory": "spark.driver.memory",
    "--py-files": "spark.submit.pyFiles",
    "--files": "spark.files",
    "--archives": "spark.archives",
}


class SparkOptions(NamedTuple):
    """What spark-submit would be told without freqpairs."""

    words: list[str]  # These are passed on as they are.
    user_settings: dict[str, str]
    default_settings: dict[str, str]  # Spark will read these from spark-defaults.conf.


def read_spark_options(command_line: list[str], defaults_file: Path) -> SparkOptions:
    """As in spark-submit, an option wins over --conf, and that wins over --properties-file."""
    words: list[str] = []
    from_file: dict[str, str] = {}
    from_conf: dict[str, str] = {}
    from_options: dict[str, str] = {}
    remaining = iter(command_line)
    for word in remaining:
        if word in _FLAGS:
            words.append(word)
            continue
        if not word.startswith("-"):
            shown = excerpt(without_secrets(word))
            raise UsageError(f"{shown} is not an option of spark-submit. The command goes after --")
        name, equals, inline_value = word.partition("=")
        value = inline_value if equals else next(remaining, None)
        if value is None:
            raise UsageError(f"{name} needs a value")
        if name in ("--conf", "-c"):
            key, equals, setting = value.partition("=")
            if not equals:
                raise UsageError("--conf must be KEY=VALUE")
            from_conf[key] = setting
        elif name in _SETTING_OF:
            from_options[_SETTING_OF[name]] = value
        elif name == "--properties-file":
            from_file = read_properties(Path(value))
        words += [name, value]
    default_settings = {}
    if defaults_file.is_file() and ("--properties-file" not in words or "--load-spark-defaults" in words):
        default_settings = read_properties(defaults_file)
    return SparkOptions(words, from_file | from_conf | from_options, default_settings)


def read_properties(path: Path) -> dict[str, str]:
    try:
        return parse_properties(path.read_text(errors="replace"))
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None


def value_of(command_line: list[str], name: str) -> str | None:
    """The last value of an option, in either of its spellings.

    >>> value_of(["--config", "a.toml", "--config=b.toml"], "--config")
    'b.toml'
    """
    value = None
    for word, next_word in itertools.pairwise([*command_line, None]):
        if word == name:
            value = next_word
        elif word and word.startswith(f"{name}="):
            value = word.removeprefix(f"{name}=")
    return value


def without_secrets(word: str) -> str:
    """Hide all of a word that follows the name of a secret.

    >>> without_secrets("--read-option=password=a,b")
    '--read-option=password=***'
    """
    parts = word.split("=")
    for index, name in enumerate(parts[:-1]):
        if is_secret(name) and " " not in name:
            return redact("=".join([*parts[: index + 1], "***"]))
    return redact(word)
