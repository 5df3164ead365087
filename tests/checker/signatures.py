"""The routines that are swept, with their parameters, read from the generated tables."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace

TABLES = Path(__file__).resolve().parents[2] / "core/cuda/tables"

BLAS = re.compile(
    r"cublas(?:I[sdcz](?=am)|Sc(?=nrm2|asum)|Dz|Cs(?=rot|scal)|Zd(?=rot|scal)|[HT]S[HST]|[SDCZH](?!.*Ex)"
    r"|[SC](?=gemm|syrk|herk))?"
    r"((?:[Ii]?am(?:ax|in)|[Aa]sum|[Aa]xpy|[Cc]opy|[Dd]ot[cu]?|[Nn]rm2|[Rr]otm?|[Ss]cal|[Ss]wap|dgmm|geam|ger[cu]?|[Gg]emm"
    r"|(?:g[be]|h[bep]|s[bpy]|t[bpr])mv|t[bpr]sv|(?:he|hp|sy|sp)r2?|(?:he|sy)r(?:k|2k|kx)|(?:he|sy|tr)mm|trsm|tpttr|trttp"
    r"|gels|geqrf|getr[fis]|matinv)(?:3m)?(?:Strided)?(?:Batched)?(?:Ex)?)(?:_v2)?(?:_64)?"
)
SOLVER = re.compile(
    r"cusolverDn(?:[SDCZ](?!X)|(?=X))(X?(?!reate|estroy|yevd|polar|stedc)[a-z]{4,6}(?:Strided)?(?:Batched)?)(?:_bufferSize)?"
)
LT = re.compile(r"cublasLt(Matmul)(?:AlgoGetHeuristic)?")


@dataclass(frozen=True)
class Parameter:
    name: str
    spelling: str
    kind: str
    size: int
    enumeration: str


@dataclass(frozen=True)
class Routine:
    name: str
    library: str
    family: str
    parameters: tuple[Parameter, ...]

    @cached_property
    def letter(self) -> str:
        return re.sub("^(cublas|cusolverDn)", "", self.name)[0]

    @cached_property
    def by_name(self) -> dict[str, Parameter]:
        return {parameter.name: parameter for parameter in self.parameters}

    @cached_property
    def types(self) -> list[str]:
        return [each.name for each in self.parameters if each.enumeration in ("cudaDataType", "cublasComputeType")]


def read_routines() -> dict[str, Routine]:
    """Of a function's rows, the last is the newest."""
    type_rows = re.findall(r'TYPE\((\w+), "(.*)", (\w+), (\d+), \d+, (\w+)\)', (TABLES / "types.def").read_text())
    types = {key: (spelling, kind, int(size), enumeration) for key, spelling, kind, size, enumeration in type_rows}
    routines = {}
    for library, pattern in ("cublas", BLAS), ("cublaslt", LT), ("cusolver", SOLVER):
        table = (TABLES / f"{library}.def").read_text()
        for name, arguments in re.findall(r"FUNCTION\((\w+), \d+, cu\w+Status_t,(.*)\)", table):
            if match := pattern.fullmatch(name):
                pairs = re.findall(r"ARG\((\w+), (\w+)\)", arguments)
                parameters = tuple(Parameter(argument, *types[key]) for key, argument in pairs)
                routines[name] = Routine(name, library, match[1], parameters)
    return routines


def read_constants(prefix: str) -> SimpleNamespace:
    rows = re.findall(rf"VALUE\(\w+, {prefix}(\w+), (-?\d+)\)", (TABLES / "values.def").read_text())
    return SimpleNamespace(**{name: int(value) for name, value in rows})


ROUTINES = read_routines()
CUDA = read_constants("CUDA_(?=[RC]_)")
BLAS_ENUMS = read_constants("CUBLAS_")
SOLVER_ENUMS = read_constants("CUSOLVER_")
LT_ENUMS = read_constants("CUBLASLT_")
