"""/v1/openapi.json, held against OpenAPI's own schema and against what the routes really do."""

import json
import re
from pathlib import Path

import jsonschema

import endpoints
import harness


def strict(schema, document):
    """As plain JSON Schema, in which an object has only its listed members."""
    if "$ref" in schema:
        return strict(document["components"]["schemas"][schema["$ref"].split("/")[-1]], document)
    plain = {"type": [schema["type"], *["null"] * schema.get("nullable", False)]} if "type" in schema else {}
    if "items" in schema:
        plain["items"] = strict(schema["items"], document)
    if "properties" in schema:
        plain["properties"] = {name: strict(each, document) for name, each in schema["properties"].items()}
        plain["additionalProperties"] = False
    return plain


class OpenApi(harness.ServerTest):
    def setUp(self):
        super().setUp()
        self.document = self.server.http("GET", "/v1/openapi.json").ok()
        self.headers = {}

    def test_it_is_valid_and_has_each_method_of_each_route(self):
        schema = json.loads(Path("/usr/share/openapi-specification/schemas/v3.0/schema.json").read_text())
        jsonschema.validate(self.document, schema)
        routes = {}
        for path, item in self.document["paths"].items():
            self.assertNotEqual(item, {}, f"{path} is not described in operations.c")
            routes.setdefault(re.sub("{.*", "x", path), set()).update(item)
        for path, described in routes.items():
            response = self.server.http("PATCH", path)
            self.assertEqual((response.status, set(response.headers["Allow"].lower().split(", "))), (405, described))

    def test_replies_have_the_shapes_that_it_gives(self):
        url = endpoints.Http(self, lambda request: endpoints.Reply(body=[])).url
        fields = [{"name": "n", "type": "LONG"}]
        definitions = {
            "streams": {"payloadData": fields}, "source-types": {"addresses": [url + "?n={n}"], "parameters": fields},
            "sources": {"type": "x", "arguments": ["1"], "into": "x"}, "sinks": {"stream": "x", "addresses": [url]},
            "models": {"addresses": [url], "inputs": fields, "outputs": [{"name": "m", "type": "LONG"}]},
            "flows": {"steps": [{"step": "from", "text": "x"}, {"step": "into", "text": "y"}]},
            "projects": {"parts": [{"kind": "flow", "name": "x"}]}}
        for kind, definition in definitions.items():
            self.call("put", f"/v1/{kind}/{{name}}", definition)
        self.call("post", "/v1/sql", {"sql": "SELECT NULL, 1.5"})
        self.call("post", "/v1/ingest/{name}", [{"n": 1, "other": 2}, {"n": "bad"}])
        self.call("post", "/v1/flow-checks/{name}", definitions["flows"])
        for path, item in self.document["paths"].items():
            if "post" in item and re.search("}/[a-z]+$", path):
                self.call("post", path)
        user = self.call("post", "/v1/users", {"name": "x", "role": "admin"})
        self.headers = {"Authorization": f"Bearer {user['token']}"}
        self.call("post", "/v1/tokens", {"user": "x"})
        self.call("post", "/v1/invitations", {"role": "read"})
        for path, item in self.document["paths"].items():
            if "get" in item and path not in ("/v1/watch", "/v1/ws", "/console/{name}"):
                self.call("get", path)
        for kind in reversed(definitions):
            self.call("delete", f"/v1/{kind}/{{name}}")

    def call(self, method, path, body=None):
        response = self.server.http(method.upper(), path.replace("{name}", "x"), body and json.dumps(body),
                                    self.headers)
        described = self.document["paths"][path][method]["responses"]
        self.assertIn(str(response.status), described, f"{method} {path}: {response.body}")
        if response.status == 204:
            return None
        form = described[str(response.status)]["content"][response.headers["Content-Type"].split(";")[0]]
        if "schema" in form:
            jsonschema.validate(response.json, strict(form["schema"], self.document))
            return response.json
