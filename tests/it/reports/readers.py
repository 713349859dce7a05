"""Reads the reports in the working folder with other people's schemas and parsers.

The one argument is the SARIF 2.1.0 schema.
"""

import base64
import json
import re
import sys
from pathlib import Path

import cmarkgfm
import jsonschema
import junitparser
from google.protobuf import json_format
from ocsf_json_schema import OcsfJsonSchema, OcsfJsonSchemaEmbedded, get_ocsf_schema
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest


def load(name):
    return json.loads(Path(name).read_text(encoding="utf-8"))


def validate(document, schema):
    jsonschema.validate(document, schema, format_checker=jsonschema.FormatChecker())


report = load("report.json")
counts = report["counts"]
problems = counts["fail"] + counts["warn"]
incomplete = int("blocked" in report)
assert problems, "the run is meant to have something to report"

assert "uri-reference" in jsonschema.FormatChecker.checkers
for name, results in [("report.sarif", len(report["findings"])), ("github.sarif", problems)]:
    validate(load(name), load(sys.argv[1]))
    assert len(load(name)["runs"][0]["results"]) == results + incomplete, name

cases = [case for suite in junitparser.JUnitXml.fromfile("report.junit.xml") for case in suite]
failures = [result for case in cases for result in case.result if isinstance(result, junitparser.Failure)]
assert len(cases) == len(report["findings"]) + incomplete
assert len(failures) == problems
assert sum(failure.type == "warning" for failure in failures) == counts["warn"]

ocsf = OcsfJsonSchemaEmbedded(OcsfJsonSchema(get_ocsf_schema(version="1.3.0")))
events = load("report.ocsf.json")
assert len(events) == problems + incomplete
for event in events:
    validate(event, ocsf.get_class_schema(ocsf.lookup_class_name_from_uid(event["class_uid"])))

# OTLP writes ids in hex, where protobuf's own JSON form has base64.
traces = load("traces.json")
for span in traces["resourceSpans"][0]["scopeSpans"][0]["spans"]:
    for key in {"traceId", "spanId", "parentSpanId"} & span.keys():
        span[key] = base64.b64encode(bytes.fromhex(span[key])).decode()
export = json_format.ParseDict(traces, ExportTraceServiceRequest())
for span in export.resource_spans[0].scope_spans[0].spans:
    assert span.trace_id.hex() == report["trace_id"] and len(span.span_id) == 8
    assert 0 < span.start_time_unix_nano <= span.end_time_unix_nano

# GitHub's own renderer, with raw HTML allowed, finds only the markup that we wrote.
markdown = Path("report.md").read_text(encoding="utf-8")
page = cmarkgfm.github_flavored_markdown_to_html(markdown, options=cmarkgfm.Options.CMARK_OPT_UNSAFE)
page = re.sub(r'<a href="[^"]*">Documentation</a>', "", page)
ours = set("h1 h2 h3 p strong code ul ol li table thead tbody tr th td details summary".split())
assert set(re.findall(r"<(\w+)", page)) <= ours, set(re.findall(r"<(\w+)", page)) - ours
assert "&lt;script" in page or "probe()" not in markdown
assert "<strong>probe" not in page and page.count("<h1>") == page.count("</details>") == 1
assert page.split("<details>")[1].count("<td>") == 4 * len(report["findings"])
