"""Options that several commands share, declared once and passed as one argument."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, get_type_hints


class OptionGroup:
    """Each annotated attribute of a subclass is an option, and its value is the default."""

    def __init__(self, **values: Any) -> None:
        vars(self).update(values)

    @classmethod
    def parameters(cls) -> list[inspect.Parameter]:
        kind = inspect.Parameter.KEYWORD_ONLY
        return [
            inspect.Parameter(name, kind, default=getattr(cls, name), annotation=annotation)
            for name, annotation in get_type_hints(cls, include_extras=True).items()
        ]


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """`command` as Typer needs it: with each `OptionGroup` parameter replaced by its options."""
    parameters: list[inspect.Parameter] = []
    groups: dict[str, tuple[type[OptionGroup], list[str]]] = {}
    for name, parameter in inspect.signature(command).parameters.items():
        group = parameter.annotation
        if type(group) is type and issubclass(group, OptionGroup):
            options = group.parameters()
            groups[name] = group, [option.name for option in options]
            parameters += options
        else:
            parameters.append(parameter.replace(kind=parameter.KEYWORD_ONLY))

    @wraps(command)
    def flat(**values: Any) -> None:
        for name, (group, options) in groups.items():
            values[name] = group(**{option: values.pop(option) for option in options})
        command(**values)

    flat.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    flat.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return flat
