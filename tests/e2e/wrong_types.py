"""wrong_types.py PORTAL TOKEN: sends each field of each route in the OpenAPI file a value of every type that it does not take.

Each call must be refused with a 400 that names the field.
"""
import http.client
import json
import os
import ssl
import sys
import urllib.parse

portal, token = urllib.parse.urlsplit(sys.argv[1]), sys.argv[2]
context = ssl.create_default_context(cafile=os.environ["CURL_CA_BUNDLE"])
connection = http.client.HTTPSConnection(portal.netloc, context=context, timeout=60)
SAMPLES = {"string": ["on", "1", ""], "integer": [0, 7], "number": [1.5], "boolean": [True, False], "array": [["x"]], "object": [{}], "null": [None]}
WRONG_TEXTS = {"boolean": ["", "2", "maybe", "null", "true%20", "%FF"], "integer": ["x", "1.5", "1e3", "true", "9" * 30], "string": ["a%00b"]}


def call(method, path, body=None):
    connection.request(method, f"/api/v1{path}", body, {"Authorization": f"Bearer {token}", "Content-Type": "application/json"})
    answer = connection.getresponse()
    return answer.status, answer.read().decode()


def types_of(schema):
    types = [schema["type"]] if isinstance(schema["type"], str) else schema["type"]
    return types + ["integer"] * ("number" in types)


def wrong_values(name, schema):
    """Pairs of the name that the refusal must give, and the value."""
    for kind, samples in SAMPLES.items():
        if kind not in types_of(schema):
            yield from ((name, sample) for sample in samples)
    if "additionalProperties" in schema:
        yield from ((inner, {"x": value}) for inner, value in wrong_values(f"{name}.x", schema["additionalProperties"]))
    if "items" in schema:
        yield from ((inner, [value]) for inner, value in wrong_values(f"{name}[0]", schema["items"]))


def wrong_texts(schema):
    kind = types_of(schema)[0]
    return WRONG_TEXTS[kind] + ["%FF"] * (kind == "string" and "x-any-bytes" not in schema) + ["unlisted"] * ("enum" in schema)


def wrong_calls(method, operation):
    """Triples of the field's name, the query and the body."""
    content = operation.get("requestBody", {}).get("content", {})
    fields = content.get("application/json", {}).get("schema", {}).get("properties", {})
    parameters = {each["name"]: each["schema"] for each in operation.get("parameters", [])}
    for unknown in {"unheard_of", "dry_run"} - fields.keys() - parameters.keys():
        if method != "get":
            yield unknown, f"{unknown}=1", None
        if "application/octet-stream" not in content:
            yield unknown, "", json.dumps({unknown: True})
    for name, schema in parameters.items():
        yield from ((name, f"{name}={text}", None) for text in wrong_texts(schema))
        if "enum" not in schema:
            yield name, f"{name}=1&{name}=0", None
        if name not in fields and "application/octet-stream" not in content:
            yield name, "", json.dumps({name: "1"})
    for name, schema in fields.items():
        yield from ((named, "", json.dumps({name: value})) for named, value in wrong_values(name, schema))
        if schema["type"] in ("boolean", "integer"):
            yield from ((name, f"{name}={text}", None) for text in wrong_texts(schema))


count = 0
for pattern, item in json.loads(call("GET", "/openapi.json")[1])["paths"].items():
    path = "/".join("1" if "{" in part else part for part in pattern.split("/"))
    for method in item.keys() - {"parameters"}:
        for name, query, body in wrong_calls(method, item[method]):
            status, text = call(method.upper(), f"{path}?{query}", body)
            assert status == 400 and f"'{name}'" in json.loads(text)["error"], (method, path, query, body, status, text)
            count += 1
print(count, "calls refused")
