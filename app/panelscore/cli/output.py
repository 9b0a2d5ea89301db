"""Results go to standard output; progress, warnings and refusals to standard error."""

import shlex
import sys

from panelscore.errors import NeedsDecision, Question, Refusal

_OPTIONS = {"id_column": "id", "roles": "role", "values": "value"}  # not named as their fields


def print_json(document: object) -> None:
    import orjson

    options = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE
    sys.stdout.buffer.write(orjson.dumps(document, option=options))


def warn(message: str) -> None:
    print(message, file=sys.stderr)


def describe_refusal(refusal: Refusal, most: int = 10) -> str:
    lines = [f"Error: {refusal.message}"]
    if isinstance(refusal, NeedsDecision) and refusal.questions:
        lines.append("Answer with:")
        lines += [f"  {_options_for(question)}" for question in refusal.questions[:most]]
    return "\n".join(lines)


def _options_for(question: Question) -> str:
    """The command-line options that would answer a question, ready to paste."""
    key = question.key
    if question.field == "confirmed":
        return f"--confirm {shlex.quote(key or '')}"
    if question.field == "mapping":
        pairs = [f"{column}={key}" for column in question.options[:3] or ("COLUMN",)]
        return "  or  ".join(f"--map {shlex.quote(pair)}" for pair in pairs)
    if question.field == "delete_cohorts":
        return f"--delete-cohort {key}  or  --keep-cohort {key}"
    option = _OPTIONS.get(question.field, question.field.replace("_", "-"))
    answers = question.options or (option.upper(),)
    values = [answer if key in (None, "*") else f"{key}={answer}" for answer in answers]
    return "  or  ".join(f"--{option} {shlex.quote(value)}" for value in values)
