"""Named tuples that a kernel passes by address.

Numba passes a tuple field by field, and a plan has over a hundred. Writing those out for every
function and call slows the compilation, and a call that is not inlined would copy them.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, models, register_model


class Reference(types.Type):  # type: ignore[misc]
    """It has the fields of the tuple."""

    def __init__(self, kind: Any) -> None:
        self.kind = kind
        super().__init__(f"reference({kind})")


@register_model(Reference)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Reference) -> None:
        super().__init__(manager, kind, manager.lookup(kind.kind).get_value_type().as_pointer())


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = Reference

    def generic_resolve(self, held: Reference, name: str) -> Any:
        return dict(zip(held.kind.fields, held.kind, strict=True)).get(name)


@lower_getattr_generic(Reference)
def _field(context: Any, builder: Any, held: Reference, value: Any, name: str) -> Any:
    return builder.load(cgutils.gep_inbounds(builder, value, 0, held.kind.fields.index(name)))


@intrinsic
def reference(_: Any, value: Any) -> Any:
    """To a copy of the tuple, or of the one that `value` refers to, until the caller returns.

    A copy that no other kernel is given can stay in registers, since no store can change it.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        held = builder.load(args[0]) if isinstance(value, Reference) else args[0]
        return cgutils.alloca_once_value(builder, held)

    return Reference(getattr(value, "kind", value))(value), emit
