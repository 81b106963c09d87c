"""Lists the names that programs may rely on, one a line, each with what must stay true of it."""

import re
import subprocess
import tempfile

from google.protobuf import descriptor_pb2

import harness

LIBRARY = harness.BINARY.parent / "client" / "libweir.so"
SYSTEM_TABLES = ["weir_streams", "weir_flows", "weir_connectors", "weir_collections", "weir_nodes", "weir_projects",
                 "weir_dead_letters"]


def output_of(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def describe_protos(folder):
    with tempfile.NamedTemporaryFile() as out:
        output_of("protoc", f"--descriptor_set_out={out.name}", *(path.name for path in folder.glob("*.proto")),
                  cwd=folder)
        return descriptor_pb2.FileDescriptorSet.FromString(out.read()).file


def symbols():
    for name in output_of("nm", "-D", "--defined-only", "-j", LIBRARY).split():
        if name.startswith("weir_"):
            yield "symbol " + name.replace("@@", "@")


def protobuf_names(scope, messages, enums):
    for enum in enums:
        yield from (f"enum {scope}.{enum.name}.{value.name} = {value.number}" for value in enum.value)
    for message in messages:
        for field in message.field:
            kind = field.type_name[1:] or field.Type.Name(field.type).removeprefix("TYPE_").lower()
            kind += "[]" * (field.label == field.LABEL_REPEATED)
            choice = f" in {message.oneof_decl[field.oneof_index].name}" if field.HasField("oneof_index") else ""
            yield f"field {scope}.{message.name}.{field.name} = {field.number} {kind}{choice}"
        yield from protobuf_names(f"{scope}.{message.name}", message.nested_type, message.enum_type)


def members(name, schema):
    if "properties" in schema:
        for member, inner in schema["properties"].items():
            yield from members(f"{name}.{member}", inner)
    elif "items" in schema:
        yield from members(f"{name}[]", schema["items"])
    else:
        kind = schema.get("$ref", schema.get("type", "any")).split("/")[-1]
        yield f"{name} {kind}{'?' * schema.get('nullable', False)}"


def http_names(document):
    for name, schema in document["components"]["schemas"].items():
        yield from members(f"member {name}", schema)
    for path, item in document["paths"].items():
        for method, operation in item.items():
            route = f"{method.upper()} {path}"
            required = sorted(each["name"] for each in operation["parameters"] if each["required"])
            yield f"route {route} for {operation.get('x-role', 'anyone')}{''.join(' ' + n + '!' for n in required)}"
            yield from (f"query {route} {each['name']}" for each in operation["parameters"] if each["in"] == "query")
            bodies = {"takes": operation.get("requestBody"), **operation["responses"], "default": None}
            for status, body in bodies.items():
                for media_type, form in body.get("content", {"empty": {}}).items() if body else ():
                    yield from members(f"body {route} {status} {media_type} ", form.get("schema", {}))


def flags():
    commands = re.search(r"(?s)Commands:\n(.*?)\n\n", output_of(harness.BINARY, "help"))[1]
    for command in re.findall(r"(?m)^  (\w+)", commands):
        described = output_of(harness.BINARY, "help", command).partition("\nFlags:\n")[2]
        for flag, value in re.findall(r"(?m)^  (--[\w-]+)( \S)?", described):
            yield f"flag {command} {flag}{' VALUE' * bool(value)}"


def list_names(server):
    """Gives the server one definition of each kind, so that it has all of its metrics."""
    server.sql(f"""CREATE STREAM a (n LONG); CREATE FLOW f AS FROM a |> INTO b;
                   CREATE SINK s FROM b TO 'tcp://{server.test.dead_address}'""")
    names = [*symbols(), *flags(), *http_names(server.http("GET", "/v1/openapi.json").ok())]
    for file in describe_protos(harness.ROOT / "protocol"):
        names += protobuf_names(file.package, file.message_type, file.enum_type)
    for table in SYSTEM_TABLES:
        names += (f"column {table}.{column}" for column in server.sql(f"SELECT * FROM {table} LIMIT 0")["columns"])
    for transport in server.http("GET", "/v1/transports").ok():
        names += (" ".join(["options", transport["scheme"], role, option])
                  for role, about in transport["roles"].items() for option in ["-", *about["options"]])
    metrics = server.http("GET", "/metrics").body.decode()
    names += (f"metric {name_and_type}" for name_and_type in re.findall(r"(?m)^# TYPE (.*)", metrics))
    return {" ".join(name.split()) for name in names}
