"""The part of pprof's profile.proto that perftui writes, built at run time so that no generated code is kept."""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

_Field = descriptor_pb2.FieldDescriptorProto
_SCALARS = frozendict(
    int64=_Field.TYPE_INT64, uint64=_Field.TYPE_UINT64, bool=_Field.TYPE_BOOL, string=_Field.TYPE_STRING
)

# By message and field: its number and its type, with * if it repeats. An int64 name is a row of string_table.
_MESSAGES = frozendict(
    Profile={
        "sample_type": (1, "*ValueType"),
        "sample": (2, "*Sample"),
        "mapping": (3, "*Mapping"),
        "location": (4, "*Location"),
        "function": (5, "*Function"),
        "string_table": (6, "*string"),
        "time_nanos": (9, "int64"),
        "duration_nanos": (10, "int64"),
    },
    ValueType={"type": (1, "int64"), "unit": (2, "int64")},
    Sample={"location_id": (1, "*uint64"), "value": (2, "*int64"), "label": (3, "*Label")},
    Label={"key": (1, "int64"), "str": (2, "int64")},
    Mapping={
        "id": (1, "uint64"),
        "memory_limit": (3, "uint64"),
        "filename": (5, "int64"),
        "build_id": (6, "int64"),
        "has_functions": (7, "bool"),
    },
    Location={
        "id": (1, "uint64"),
        "mapping_id": (2, "uint64"),
        "address": (3, "uint64"),
        "line": (4, "*Line"),
    },
    Line={"function_id": (1, "uint64"), "line": (2, "int64")},
    Function={
        "id": (1, "uint64"),
        "name": (2, "int64"),
        "system_name": (3, "int64"),
        "filename": (4, "int64"),
    },
)


def empty_profile() -> Any:
    file = descriptor_pb2.FileDescriptorProto(name="profile.proto", syntax="proto3")
    for message_name, fields in _MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for name, (number, declared) in fields.items():
            kind = declared.removeprefix("*")
            message.field.add(
                name=name,
                number=number,
                label=_Field.LABEL_OPTIONAL if kind == declared else _Field.LABEL_REPEATED,
                type=_SCALARS.get(kind, _Field.TYPE_MESSAGE),
                type_name=None if kind in _SCALARS else f".{kind}",
            )
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Profile"))()
