"""Every public callable has a readable signature, a full docstring and, nearly always, an example.

`python tests/test_reference.py versors.motion` prints what a module lacks.
"""

import ast
import collections.abc
import contextlib
import doctest
import functools
import inspect
import re
import sys
import tempfile
import typing
from typing import NamedTuple

import numpy.typing
import pytest

import versors
import versors.formats.usd

LONGEST_ANNOTATION = 80
LEAST_SHARE_WITH_EXAMPLES = 0.9

EXPORTED_MODULES = [getattr(versors, name) for name in versors.__all__]
PUBLIC_MODULES = [*filter(inspect.ismodule, EXPORTED_MODULES), versors.formats.usd, versors]
EXPORTS = [
    (module.__name__, name, getattr(module, name))
    for module in PUBLIC_MODULES
    for name in module.__all__
]


class Entry(NamedTuple):
    """A function, class, method or property, by its public name."""

    name: str
    value: object
    owner: type | None = None

    @property
    def doc(self):
        return inspect.cleandoc(self.value.__doc__ or "")


def is_ours(value):
    return (getattr(value, "__module__", None) or "").partition(".")[0] == "versors"


def function_of(member):
    if isinstance(member, property):
        return member.fget
    if isinstance(member, functools.cached_property):
        return member.func
    return getattr(member, "__func__", member)


def members(name, cls):
    """With those that it inherits from our own classes."""
    for attribute in dir(cls):
        if attribute == "__call__" or not attribute.startswith("_"):
            function = function_of(inspect.getattr_static(cls, attribute))
            if inspect.isroutine(function) and is_ours(function):
                yield Entry(f"{name}.{attribute}", function, cls)


def entries(module):
    found = {}
    for exporter, name, value in EXPORTS:
        if (inspect.isclass(value) or inspect.isroutine(value)) and any(
            f"{place}.".startswith(f"{module}.") for place in (exporter, value.__module__)
        ):
            found.setdefault(value, Entry(f"{exporter}.{name}", value))
    for entry in found.values():
        yield entry
        if inspect.isclass(entry.value):
            yield from members(entry.name, entry.value)


def is_property(entry):
    member = entry.owner and inspect.getattr_static(entry.owner, entry.name.rpartition(".")[2])
    return isinstance(member, property | functools.cached_property)


def annotated(value):
    """What holds the annotations of a call to `value`; None for a constructor of Python's own."""
    if not inspect.isclass(value) or hasattr(value, "_fields"):
        return value
    return value.__init__ if is_ours(value.__init__) else None


def section(doc, title):
    found = re.search(rf"^{title}:\n((?: {{4}}.*\n?|\n)+)", doc, re.MULTILINE)
    return found[1] if found else ""


def explained(doc, title):
    return set(re.findall(r"^ {4}\*{0,2}(\w+): +\S", section(doc, title), re.MULTILINE))


def docstring_faults(entry, signature):
    parameters = set(signature.parameters) - {"self", "cls"}
    arguments = explained(entry.doc, "Args")
    attributes = explained(entry.doc, "Attributes") if inspect.isclass(entry.value) else set()
    for name in sorted(parameters - arguments - attributes):
        yield f"does not explain the parameter {name}"
    for name in sorted(arguments - parameters):
        yield f"explains {name}, which is not a parameter"
    returns = signature.return_annotation not in (None, "None")
    if returns and not inspect.isclass(entry.value) and not is_property(entry):
        described = section(entry.doc, "Returns") + section(entry.doc, "Yields")
        if not described.strip():
            yield "does not explain its result"


def long_annotations(signature):
    annotations = {name: p.annotation for name, p in signature.parameters.items()}
    for name, annotation in (annotations | {"the result": signature.return_annotation}).items():
        if (length := len(inspect.formatannotation(annotation))) > LONGEST_ANNOTATION:
            yield f"prints {length} characters for the type of {name}"


def classes_in(hint):
    if inspect.isclass(hint) and is_ours(hint):
        yield typing.get_origin(hint) or hint
    for part in hint if isinstance(hint, list) else typing.get_args(hint):
        yield from classes_in(part)


def aliases_in(annotation, namespace):
    """Our own type aliases, which only an annotation's text still names."""
    text = getattr(annotation, "__forward_arg__", annotation)
    for node in ast.walk(ast.parse(text)) if isinstance(text, str) else ():
        if isinstance(node, ast.Name) and typing.get_origin(value := namespace.get(node.id)):
            libraries = (typing, collections.abc, numpy.typing)
            if not any(getattr(library, node.id, None) is value for library in libraries):
                yield node.id, value


def type_faults(holder):
    try:
        hints = typing.get_type_hints(holder)
    except NameError as error:
        yield f"has type hints that cannot be evaluated: {error}"
        return
    namespace = vars(sys.modules[holder.__module__])
    named = [(cls.__name__, cls) for hint in hints.values() for cls in classes_in(hint)]
    for annotation in holder.__annotations__.values():
        named += aliases_in(annotation, namespace)
    exported = [(name, value) for _, name, value in EXPORTS]
    for name in sorted({name for name, value in named if (name, value) not in exported}):
        yield f"names the type {name}, which no public module exports"


def faults(entry):
    # `dataclass` and `NamedTuple` make up a docstring from the signature.
    if not entry.doc or entry.doc.startswith(f"{entry.value.__name__}("):
        yield "has no docstring"
    if holder := annotated(entry.value):
        signature = inspect.signature(entry.value)
        yield from long_annotations(signature)
        yield from docstring_faults(entry, signature)
        yield from type_faults(holder)


def has_example(entry):
    """In its own docstring or, for a member, where the example of its class uses it."""
    if ">>>" in section(entry.doc, "Examples"):
        return True
    of_class = section(Entry("", entry.owner).doc, "Examples") if entry.owner else ""
    return bool(re.search(rf"\.{entry.name.rpartition('.')[2]}\b", of_class))


def without_examples(module):
    """Their names, and the share of the module's callables that do have one."""
    every = list(entries(module))
    lacking = [entry.name for entry in every if not has_example(entry)]
    return lacking, 1 - len(lacking) / len(every)


class SignedZeroChecker(doctest.OutputChecker):
    """Rounding error can leave a zero of either sign, and NumPy pads an array to fit the sign."""

    def check_output(self, want, got, optionflags):
        def plain(text):
            unsigned = re.sub(r"(?<![\w.])-(?=0\.0*(?![\de]))", " ", text)
            return re.sub(r"(?<=\[) +| +(?=[],])", "", re.sub(r" +", " ", unsigned)).lstrip(" ")

        check = super().check_output
        return check(want, got, optionflags) or check(plain(want), plain(got), optionflags)


def failed_examples(entry):
    """Doctest's report. Examples start with no names defined, in an empty folder."""
    test = doctest.DocTestParser().get_doctest(entry.doc, {}, entry.name, None, None)
    runner = doctest.DocTestRunner(SignedZeroChecker(), False, doctest.ELLIPSIS)
    report = []
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        runner.run(test, out=report.append)
    return "".join(report)


def with_docstrings(module):
    """Its entries, after the public modules themselves."""
    own = [m for m in PUBLIC_MODULES if f"{m.__name__}.".startswith(f"{module}.")]
    return [*(Entry(m.__name__, m) for m in own), *entries(module)]


WITH_DOCTESTS = {e.name: e for e in with_docstrings("versors") if ">>>" in e.doc}


def test_signatures_and_docstrings():
    assert [f"{e.name} {fault}" for e in entries("versors") for fault in faults(e)] == []


def test_nearly_all_have_an_example():
    lacking, share = without_examples("versors")
    assert share >= LEAST_SHARE_WITH_EXAMPLES, lacking


@pytest.mark.parametrize("name", WITH_DOCTESTS)
def test_example(name):
    report = failed_examples(WITH_DOCTESTS[name])
    assert not report, report


def test_each_kind_of_fault_is_found():
    def careless(a: numpy.typing.ArrayLike, b: "Shape", c: "Clock") -> int:  # noqa: F821
        """A summary.

        Args:
            a: the first.
            b:
            d: a parameter that is gone.

        Examples:
            >>> versors.__name__
            'versors'
        """

    entry = Entry("careless", careless)
    assert "cannot be evaluated: name 'Shape'" in list(faults(entry))[-1]
    assert "name 'versors' is not defined" in failed_examples(entry)

    careless.__annotations__ |= {"b": int, "c": list[versors.clock.Clock]}
    too_long, *others = faults(entry)
    assert too_long.endswith("characters for the type of a")
    assert others == [
        "does not explain the parameter b",
        "does not explain the parameter c",
        "explains d, which is not a parameter",
        "does not explain its result",
        "names the type Clock, which no public module exports",
    ]
    namespace = {"Mode": typing.Literal["on"], "ArrayLike": numpy.typing.ArrayLike}
    assert list(aliases_in("Mode | ArrayLike", namespace)) == [("Mode", typing.Literal["on"])]


@pytest.mark.parametrize(
    ("got", "same"),
    [
        ("array([-0. ,  0.5,  1. ])", True),
        ("array([ 0. , -0.5,  1. ])", False),
        ("array([-0.01,  0.5 ,  1.  ])", False),
        ("array([0. , 0.5, 1.1])", False),
    ],
)
def test_examples_may_differ_only_in_the_sign_of_zero(got, same):
    assert SignedZeroChecker().check_output("array([0. , 0.5, 1. ])", got, 0) == same


def print_what_is_lacking(module):
    """Returns whether the module would fail the tests."""
    problems = [f"{entry.name} {fault}" for entry in entries(module) for fault in faults(entry)]
    problems += filter(None, map(failed_examples, with_docstrings(module)))
    lacking, share = without_examples(module)
    for line in [*problems, *(f"{name} has no example" for name in lacking)]:
        print(line)
    print(f"{module}: {len(problems)} faults, and {share:.0%} have an example")
    return bool(problems) or share < LEAST_SHARE_WITH_EXAMPLES


if __name__ == "__main__":
    modules = sys.argv[1:] or ["versors"]
    if unknown := [module for module in modules if not any(entries(module))]:
        sys.exit(f"no public callable is in {', '.join(unknown)}")
    sys.exit(max(map(print_what_is_lacking, modules)))
