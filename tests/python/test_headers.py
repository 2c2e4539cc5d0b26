"""The package's structs, enums and prototypes against include/sinew.h, in both directions."""

import ctypes
import dataclasses
import subprocess
import typing
from typing import Any

import pytest
import sinew
from package_support import ROOT
from pycparser import c_ast, c_parser
from sinew import _errors, _library, _options, _structs

SCALARS = {
    "bool": ctypes.c_bool,
    "char": ctypes.c_char,
    "double": ctypes.c_double,
    "float": ctypes.c_float,
    "int32_t": ctypes.c_int32,
    "size_t": ctypes.c_size_t,
    "uint8_t": ctypes.c_uint8,
    "uint64_t": ctypes.c_uint64,
    "unsigned": ctypes.c_uint,
    "void": None,
}


def compile_c(source: str, *flags: str) -> str:
    command = ["cc", "-std=c11", f"-I{ROOT}/include", *flags, "-x", "c", "-"]
    result = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return result.stdout


def declarations() -> dict[str, Any]:
    lines = compile_c('#include "sinew.h"', "-E", "-D__attribute__(x)=").splitlines()
    own = [f"typedef int {name};" for name in SCALARS if name.endswith("_t")]
    is_own = False
    for line in lines:
        if line.startswith("#"):
            is_own = f'"{ROOT}/include/' in line or (is_own and "sinew" in line)
        elif is_own:
            own.append(line.replace("_Bool", "bool"))
    tree = c_parser.CParser().parse("typedef int bool;" + "\n".join(own))
    return {node.name: node.type for node in tree.ext if str(node.name).startswith("sinew_")}


DECLARED = declarations()
FUNCTIONS = {name: it for name, it in DECLARED.items() if isinstance(it, c_ast.FuncDecl)}
TYPES = {name: it.type for name, it in DECLARED.items() if name not in FUNCTIONS}
ENUMS = {name: it for name, it in TYPES.items() if isinstance(it, c_ast.Enum)}
STRUCTS = {name: it for name, it in TYPES.items() if name not in ENUMS and it.decls}


def mirror_of(name: str) -> Any:
    return getattr(_structs, name.removeprefix("sinew_").title().replace("_", ""))


def fits_function(node: c_ast.FuncDecl, result: Any, arguments: Any) -> bool:
    wanted = [each.type for each in node.args.params if not fits(each.type, None)]
    return (
        fits(node.type, result)
        and len(wanted) == len(arguments)
        and all(map(fits, wanted, arguments))
    )


def fits(node: Any, kind: Any) -> bool:
    """Whether a ctypes type stands for a C one. A plain address does for any pointer to data."""
    if isinstance(node, c_ast.ArrayDecl):
        return kind._length_ == int(node.dim.value) and fits(node.type, kind._type_)
    if isinstance(node, c_ast.PtrDecl) and isinstance(node.type, c_ast.FuncDecl):
        return fits_function(node.type, kind._restype_, kind._argtypes_)
    if isinstance(node, c_ast.PtrDecl):
        if kind is ctypes.c_char_p:
            return fits(node.type, ctypes.c_char)
        return kind is ctypes.c_void_p or (
            hasattr(kind, "contents") and fits(node.type, kind._type_)
        )

    name = node.type.name if isinstance(node.type, c_ast.Struct) else " ".join(node.type.names)
    if name in SCALARS:
        return kind is SCALARS[name]
    return kind is (_structs.enum if name in ENUMS else mirror_of(name))


def test_the_headers_were_read() -> None:
    assert len(STRUCTS) == len(_structs.Struct.__subclasses__()) > 20
    assert not fits_function(FUNCTIONS["sinew_model_free"], None, [ctypes.c_size_t])


@pytest.mark.parametrize("name", STRUCTS)
def test_every_field_is_mirrored_with_its_type(name: str) -> None:
    fields = mirror_of(name)._fields_
    assert [field for field, _ in fields] == [each.name for each in STRUCTS[name].decls]
    for (field, kind), declared in zip(fields, STRUCTS[name].decls, strict=True):
        assert fits(declared.type, kind), field


def test_the_compiler_agrees_on_sizes_and_offsets() -> None:
    claims = [f"sizeof({name}) == {ctypes.sizeof(_structs.enum)}" for name in ENUMS]
    for name in STRUCTS:
        mirror = mirror_of(name)
        claims.append(f"sizeof({name}) == {ctypes.sizeof(mirror)}")
        for field, _ in mirror._fields_:
            claims.append(f"offsetof({name}, {field}) == {getattr(mirror, field).offset}")
            claims.append(f"sizeof((({name} *)0)->{field}) == {getattr(mirror, field).size}")

    lines = [f'_Static_assert({claim}, "{claim}");' for claim in claims]
    compile_c("\n".join(['#include "sinew.h"', *lines]), "-fsyntax-only")


def test_every_function_is_declared_with_its_types() -> None:
    assert {f"sinew_{name}" for name in _library.PROTOTYPES} == FUNCTIONS.keys()
    for name, (result, *arguments) in _library.PROTOTYPES.items():
        assert fits_function(FUNCTIONS[f"sinew_{name}"], result, arguments), name


@pytest.mark.parametrize("name", ENUMS)
def test_every_enum_value_is_mirrored(name: str) -> None:
    declared = {int(each.value.value): each.name.lower() for each in ENUMS[name].values.enumerators}
    if name == "sinew_status":
        own = {0: "ok"} | {
            x: it.__name__.removesuffix("Error") for x, it in _errors.BY_STATUS.items()
        }
        declared = {value: each.replace("_", "") for value, each in declared.items()}
    elif name == "sinew_tick":
        own = {tick.value: tick.name for tick in sinew.Tick}
    else:
        own = dict(enumerate(_structs.ENUMS[name.removeprefix("sinew_")]))

    assert own.keys() == declared.keys()
    for value, word in own.items():
        assert declared[value].replace("by_cancel", "cancelled").endswith(word.lower())


@pytest.mark.parametrize(
    ("struct", "public", "others"),
    [
        ("LoadOptions", sinew.Options, "progress_context npu_session diagnostics"),
        ("SessionOptions", sinew.Options, "observer_context diagnostics"),
        ("StreamOptions", sinew.StreamOptions, "session clock_context"),
        (
            "Observation",
            sinew.Inputs,
            "frames state state_size environment_state_size task noise_size overlap",
        ),
        ("Request", sinew.ChatOptions, "messages text tokens context"),
        ("Overlap", sinew.Overlap, "rows"),
        ("Answer", sinew.Answer, "length reasoning_length"),
        ("SessionInfo", sinew.SessionInfo, "normalised_actions"),
        *[
            (name, getattr(sinew, name), "")
            for name in (
                "ModelInfo",
                "CameraInfo",
                "StageInfo",
                "NpuInfo",
                "LanguageInfo",
                "Guidance",
                "StreamStatus",
            )
        ],
    ],
)
def test_every_field_reaches_the_user(struct: str, public: Any, others: str) -> None:
    """`others` are positional arguments, or are set by the package, as the counts of arrays are."""
    is_data = dataclasses.is_dataclass(public)
    offered = {x.name for x in dataclasses.fields(public)} if is_data else public.__annotations__
    fields = [name for name, _ in getattr(_structs, struct)._fields_ if name not in offered]
    assert {x for x in fields if x != "size" and not x.endswith("_count")} == set(others.split())


def test_the_typed_choices_are_the_enums() -> None:
    for name in ("precision", "device", "isa"):
        choices, _ = typing.get_args(_options.LoadOptions.__annotations__[name])
        assert set(typing.get_args(choices)) == set(_structs.ENUMS[name])


def test_the_version_is_the_headers() -> None:
    assert f'#define SINEW_VERSION "{sinew.__version__}"' in (ROOT / "include/sinew.h").read_text()
