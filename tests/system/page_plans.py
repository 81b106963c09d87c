"""What each page of the manual takes for granted, and which examples are not run. walkthrough.py explains the terms.

A page that is not listed gets a server, and its examples are run as they stand.
"""

import shlex

import c_fragments
import harness
from walkthrough import Note, Plan

QUERY_C = shlex.quote(str(harness.ROOT / "client" / "examples" / "query.c"))
HTTP = "127.0.0.1:7413"
CERTIFICATE = """openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=weir \\
  -addext subjectAltName=IP:127.0.0.1,IP:127.0.0.2,IP:127.0.0.3 -out cert.pem -keyout key.pem
cp cert.pem ca.pem
"""
PRICES = "printf 'Date,Close\\n2024-03-01,5.68\\n' > KODK.csv\n"
STATIONS = "printf 'id,name\\n1,North\\n' | gzip > stations.csv.gz\n"
STRESS_MODEL = """mkdir models
cat > models/stress.py <<'END'
#!/usr/bin/python3
import sys
for row in sys.stdin:
    print('{"stress": 1.5}', flush=True)
END
chmod +x models/stress.py
"""
EVENTS = """weir watch 'SELECT * FROM watched ORDER BY date'
eventually grep -q change "$terminal"
weir sql 'DROP TABLE watched' >/dev/null
wait $! || running=("${running[@]:1}")
cat "$terminal"
"""
AFRESH = "stop\nrm -f weir.db*\nunset WEIR_TOKEN\n"
WRITES = "eventually weir sql 'CREATE TABLE IF NOT EXISTS kept (n)'\n"

# The three machines of the cluster's deployment are three loopback addresses.
THREE_NATS = "127.0.0.1:4222,127.0.0.2:4222,127.0.0.3:4222"
START_THREE_NATS = """for n in 1 2 3; do
  sed "s/nats1/nats$n, listen: 127.0.0.$n:4222/; s|/var/lib/nats|store$n|; s|//127.0.0.$n|//127.0.0.1|
       s/port: 6222/listen: 127.0.0.$n:6222, advertise: 127.0.0.$n:6222/" example > nats$n.conf
  nats-server -c nats$n.conf &
done"""
SECOND_NODE = f"""( export WEIR_CA=ca.pem WEIR_SERVER=tls://127.0.0.1:7411; {WRITES})
weir serve second.db --port 7421 --data-port 0 --http-port 0 --tls-cert cert.pem --tls-key key.pem \\
  --cluster tls://{THREE_NATS}/prices --cluster-secret cluster.secret --cluster-ca ca.pem
( export WEIR_CA=ca.pem WEIR_SERVER=tls://127.0.0.1:7421; {WRITES}weir user list | grep ada )"""


def serve(schema, flags=""):
    return f"weir serve {flags}\nweir sql {shlex.quote(schema)}\n"


def rows(table, count, where="true"):
    return f'holds "SELECT count(*) = {count} FROM {table} WHERE {where}"\n'


COMMON_NOTES = {"./run ": Note(not_run="it builds the project, as the command that runs these tests does")}

PLANS = {
    "README.md": Plan(start="", notes={
        "In another terminal": Note(after='eventually grep -q 6.04 "$terminal"'),
        "CREATE FLOW": Note(after="weir sql \"ADVANCE STREAM prices TO '2024-04-01'\"\n" + rows("weekly_highs", 2)),
    }),
    "access.md": Plan(stand_ins={"db.example.org": "127.0.0.1"}, notes={
        "user password": Note(command="bash -e example <<<'a long password'", after="! weir status"),
        "--tls-cert": Note(before=AFRESH + CERTIFICATE + "cp cert.pem fullchain.pem; export WEIR_CA=ca.pem"),
        "openssl req": Note(before="stop", after="weir serve --tls-cert cert.pem --tls-key key.pem\n"
                                                 "weir status --server tls://localhost:7411 --ca cert.pem"),
    }),
    "browser.md": Plan({
        "<!doctype html>": Note(not_run="test_weir_js opens it in a browser"),
        "stock.sync()": Note(not_run="it is two lines of a page; test_weir_js has the same calls"),
    }),
    "catalog.md": Plan({"plant.boiler": Note(after=rows("plant_boiler", 1, "meta_ip = '10.0.0.7' AND heat = 81.5"))}),
    "cli.md": Plan(start=f"weir serve\n{PRICES}weir load KODK.csv --into prices --set symbol=KODK", notes={
        "schema.sql": Note(before="echo 'CREATE TABLE watched (date, close)' > schema.sql",
                           after="grep 5.68 kodak.csv"),
        '"event":"reset"': Note(before="weir sql \"INSERT INTO watched VALUES ('2024-03-04', 6.04)\"",
                                printed_by=EVENTS),
        "xzcat": Note(before=STATIONS + "echo '{\"n\": 1}' | xz > events.jsonl.xz",
                      after=rows("stations, events", 1)),
        "weir backup": Note(after="sqlite3 monday.db 'SELECT name FROM stations' | grep North"),
    }),
    "client.md": Plan(
        start=serve("CREATE TABLE prices (date, close, symbol); INSERT INTO prices VALUES ('2024-03-01', 5.68, 'KODK');"
                    "CREATE TABLE quotes AS SELECT symbol, close AS price FROM prices;"
                    "CREATE TABLE ticks AS SELECT symbol FROM prices"),
        stand_ins={"db.example.org:7411": "127.0.0.1:7421",
                   "$(pkg-config --cflags --libs weir)": c_fragments.build_flags()},
        notes={
            "cc program.c": Note(before=f"cp {QUERY_C} program.c", after="./a.out $WEIR_SERVER | grep KODK"),
            "tls://": Note(before=CERTIFICATE + "weir serve tls.db --tls-cert cert.pem --tls-key key.pem "
                                                "--port 7421 --data-port 0 --http-port 0"),
            "weir_collection_await": Note(after=rows("quotes", 1, "price = 5")),
            "weir_producer_open": Note(after=rows("levels", 1, "level = 4.2")),
        }),
    "cluster.md": Plan(
        start=CERTIFICATE,
        stand_ins={"nats1.example.org,nats2.example.org,nats3.example.org": THREE_NATS, "/etc/nats/": "",
                   "nats2.example.org": "127.0.0.2", "nats3.example.org": "127.0.0.3", "db1.example.org": "127.0.0.1",
                   "--cluster ": "--cluster-timeout 1s --cluster "},
        notes={
            "--store_dir log": Note(after=rows("weir_nodes", 2, "state = 'live'")),
            "server_name": Note(before="stop", command=START_THREE_NATS),
            "--advertise": Note(after=SECOND_NODE),
            "weir backup": Note(before=f"{AFRESH}weir serve a.db --cluster nats://127.0.0.1:7440/prices\n{WRITES}",
                                after="eventually weir sql 'DROP TABLE IF EXISTS kept'; stop"),
            "restored.db": Note(after=rows("kept", 0) + WRITES),
        }),
    "connectors.md": Plan(
        start=STRESS_MODEL + serve("CREATE STREAM hot (n LONG); CREATE TABLE sensors (id PRIMARY KEY, seen);"
                                   "CREATE STREAM dives (depth DOUBLE); INSERT INTO dives VALUES (12.5)",
                                   "--models models"),
        notes={
            '{"addresses"': Note(command=f"curl -X PUT {HTTP}/v1/sources/feed --data-binary @example"),
            '"op": "insert"': Note(not_run="it is what a sink sends; test_sink_changes checks that"),
            "CREATE MODEL": Note(after=rows("loads", 1, "stress = 1.5")),
        }),
    "console.md": Plan(start="", notes={"sim video": Note(after="curl 127.0.0.1:7423/mentions")}),
    "development.md": Plan({
        "cpack": Note(not_run="test_install runs these steps"),
        "unittest": Note(not_run="it runs a test"),
        "/tests/unit/": Note(not_run="it runs a test"),
    }),
    "fail-over.md": Plan(start=""),
    "flows.md": Plan({
        "FROM trades": Note(before="""weir sql "CREATE STREAM trades (symbol TEXT, price DOUBLE);
            CREATE TABLE symbols (symbol TEXT PRIMARY KEY, name TEXT); CREATE STREAM quotes (symbol TEXT, bid DOUBLE);
            CREATE STREAM orders (id LONG, total DOUBLE); CREATE STREAM payments (order_id LONG, amount DOUBLE)" """,
                            after=rows("weir_flows", 3, "name IN ('into_named_trades', 'into_paid', 'into_spreads')")),
        '"steps"': Note(command=f"curl -X PUT {HTTP}/v1/flows/large --data-binary @example"),
    }),
    "guide.md": Plan(start=""),
    "input.md": Plan({
        "KODK.csv": Note(before=PRICES + STATIONS + "printf 'Taken,n\\n01/02/2024,1\\n' > readings.csv",
                         after=rows("prices, stations, readings", 1, "readings.ts = '2024-02-01'")),
        "quakes.json": Note(before="""echo '{"features": [{"properties": {"time": 1700000000000},
                                     "geometry": {"coordinates": [1, 2, 9.5]}}]}' > quakes.json""",
                            after=rows("quakes", 1, "depth = 9.5 AND ts = '2023-11-14 22:13:20'")),
        "gauge.xml": Note(before="""echo '<ns1:site name="Mill" xmlns:ns1="urn:gauge"><ns1:values><ns1:value
                                   dateTime="2024-01-02T09:00:00">7</ns1:value></ns1:values></ns1:site>' > gauge.xml""",
                          after=rows("flow", 1, "site = 'Mill' AND flow = 7 AND ts = '2024-01-02 09:00'")),
        "weather,": Note(after=rows("weather", 1, "city = 'San Jose' AND gusts = 3")),
        '"into"': Note(before="weir sql 'CREATE TABLE quotes (symbol TEXT PRIMARY KEY)' "
                              "'CREATE STREAM ticks (ts TIMESTAMP, symbol TEXT, price DOUBLE)'",
                       after=rows("ticks", 3)),
    }),
    "operation.md": Plan({
        "systemctl": Note(not_run="it needs root and a running systemd; test_operation verifies the unit"),
        "connector_failing": Note(
            before="""weir sql "CREATE SOURCE feed FROM 'http://feed.example.org' INTO feed" """,
            printed_by="eventually grep connector_failing stderr.log"),
    }),
    "packets.md": Plan({"sim packets": Note(after='holds "SELECT count(*) > 0 FROM audio"')}),
    "protocol.md": Plan({
        '"position"': Note(printed_by=f"command curl -s {HTTP}/v1/sql -d \"SELECT prise FROM (SELECT 1 AS price)\""),
        '"accepted"': Note(before="weir sql 'CREATE STREAM sales (window_start TIMESTAMP, total DOUBLE)'",
                           printed_by=f"curl {HTTP}/v1/ingest/sales --data-binary $'total,note\\n1,a\\nmany,b\\n'"),
        '"scheme"': Note(printed_by=f"curl {HTTP}/v1/transports"),
        '"into"': Note(before="weir sql 'CREATE TABLE quotes (symbol TEXT PRIMARY KEY)'", after=rows("ticks", 1)),
    }),
    "rewiring.md": Plan(start=""),
    "sql.md": Plan({
        "ASSERT": Note(before="weir sql 'CREATE TABLE accounts AS SELECT 1 AS id, 8 AS balance'",
                       command="weir sql --param id=1 --param amount=5 <example",
                       after="(weir sql --param id=1 --param amount=5 <example 2>&1 || true) | grep 'not enough'"),
        "EXPLAIN WATCH": Note(before="weir sql 'CREATE STREAM ticks (symbol TEXT, price DOUBLE, size LONG)'",
                              command="weir sql --param 100 <example | grep group"),
    }),
    "storage.md": Plan(start=serve("CREATE TABLE kept (n); INSERT INTO kept VALUES (1)"), notes={
        "cp copy.db": Note(before="weir sql 'DELETE FROM kept'; kill -9 $!; wait $! || running=()",
                           after=rows("kept", 1)),
    }),
    "transports.md": Plan(
        start="mkdir -p files/inbox\n" + serve(
            "CREATE STREAM hot (sensor TEXT); CREATE STREAM readings (n LONG);"
            "CREATE STREAM placed (region TEXT); CREATE STREAM sums (visitor TEXT)", "--files files"),
        stand_ins={"CREATE S": "CREATE OR REPLACE S"},  # the sections use the same names
        notes={
            "file:inbox": Note(after="printf 'n\\n7\\n' > files/inbox/first.csv\n"
                                     "eventually grep -qsr ^7, files/archive"),
            "sim://": Note(after='holds "SELECT count(*) > 0 FROM ticks"'),
        }),
}
