"""`weir sim video` on free ports."""

import re


class Service:
    def __init__(self, test, *options):
        self.process = test.spawn("sim", "video", "--ports=0,0,0", *options)
        self.addresses = dict(self.process.stdout.readline().split() for _ in range(3))
        self.ports = [int(re.search(r":(\d+)", address)[1]) for address in self.addresses.values()]

    def adapt(self, text):
        """Points a project's text at this service instead of the default ports."""
        return re.sub(r":742([123])\b", lambda match: f":{self.ports[int(match[1]) - 1]}", text)
