"""/v1/catalog, read as JSON and by a JSON-LD processor."""

import json

from pyld import jsonld

import endpoints
import harness

DEPTH = "http://qudt.org/vocab/quantitykind/Depth"
METAS = {
    "wells": {"@type": "sosa:Sensor", "@id": "urn:example:wells", "dct:creator": "Simulated \"survey\"", "name": "x",
              "fields": {"depth": {"unit": "unit:M", "meaning": "quantitykind:Depth", "description": "Below ground"}}},
    "dives": {"@context": {"u": "https://qudt.org/vocab/unit/"},
              "fields": [{"name": "down", "qudt:unit": {"@id": "u:M"}, "meaning": DEPTH}]},
    "feet": {"fields": {"depth": {"unit": "unit:FT"}}},
    "colours": {"fields": {"depth": {"meaning": "urn:example:bits", "unit": "bit"}}},
}


class Catalog(harness.ServerTest):
    def setUp(self):
        super().setUp()
        for name, meta in METAS.items():
            column = "down" if name == "dives" else "depth"
            self.server.sql(f"CREATE STREAM {name} ({column} DOUBLE) WITH (meta = '{json.dumps(meta)}')")
        self.server.sql("CREATE STREAM \"a b\" (depth LONG) WITH (description = 'Tide gauges');"
                        "CREATE STREAM blobs (depth BLOB); CREATE TABLE plain (depth)")
        url = endpoints.Http(self).url.replace("//", "//me:hunter2@")
        model = {"fields": {"depth": {"unit": "http://qudt.org/vocab/unit/M", "meaning": DEPTH}}}
        self.server.sql(f"CREATE SOURCE feed FROM '{url}' INTO wells WITH (description = 'Polled', every = '1h');"
                        f"CREATE MODEL stress AT '{url}' INPUT (depth DOUBLE) OUTPUT (stress DOUBLE)"
                        f" WITH (meta = '{json.dumps(model)}')")

    def search(self, **query):
        return self.server.http("GET", "/v1/catalog", query=query)

    def test_it_is_json_ld_with_links_into_ontologies(self):
        response = self.search()
        self.assertEqual(response.headers["Content-Type"], "application/ld+json")
        self.assertNotIn(b"hunter2", response.body)
        nodes = {node["@id"]: node for node in jsonld.expand(response.json, {"base": "http://localhost/v1/catalog"})}
        self.assertIn("http://localhost/v1/streams/a%20b", nodes)
        wells = nodes["http://localhost/v1/streams/wells"]
        self.assertEqual(wells["@type"], ["urn:weir:Stream", "http://www.w3.org/ns/sosa/Sensor"])
        self.assertEqual(wells["http://www.w3.org/2002/07/owl#sameAs"], [{"@id": "urn:example:wells"}])
        self.assertEqual(wells["http://schema.org/name"], [{"@value": "wells"}])
        self.assertEqual(wells["http://purl.org/dc/terms/creator"], [{"@value": 'Simulated "survey"'}])
        depth = wells["urn:weir:fields"][0]
        self.assertEqual(depth["http://qudt.org/schema/qudt/hasUnit"], [{"@id": "http://qudt.org/vocab/unit/M"}])
        self.assertEqual(depth["http://schema.org/propertyID"], [{"@id": DEPTH}])
        self.assertEqual(depth["http://schema.org/description"], [{"@value": "Below ground"}])

    def test_search_and_the_streams_that_can_feed_a_model(self):
        for query, names in [({"q": "TIDE"}, ["a b"]), ({"q": "below sensor"}, ["wells"]), ({"q": "tide sensor"}, []),
                             ({"q": "quantitykind:Depth"}, ["dives", "stress", "wells"]),
                             ({"q": "depth", "kind": "source"}, ["feed"]), ({"kind": "model"}, ["stress"]),
                             ({"feeds": "stress"}, ["a b", "dives", "wells"])]:
            self.assertEqual(sorted(entry["name"] for entry in self.search(**query).ok()["@graph"]), names, query)
        [dives] = self.search(feeds="stress", q="dives").ok()["@graph"]
        self.assertEqual(dives["feeds"], [{"input": "depth", "field": "down"}])
        self.assert_error(self.search(feeds="strain").error(), "not_found", "strain")
        self.assert_error(self.search(search="tide").error(), "invalid", "search")
        for meta, words in [("[]", "object"), ('{"fields": {"n": "m"}}', '"n"'), ('{"fields": [{}]}', "name"),
                            ('{"fields": {"n": {"unit": 5}}}', "unit")]:
            self.assert_error(self.server.sql_error(f"ALTER STREAM wells SET (meta = '{meta}')"), "invalid", words)
