"""The CycloneDX list of a bundle's packages, read from what was installed."""

import json
from collections.abc import Iterable

from packaging.utils import canonicalize_name

from keel_actions.agent.manifest import Manifest


def sbom(manifest: Manifest, file_names: Iterable[str]) -> bytes:
    folders = {name.partition("/")[0] for name in file_names}
    installed = (
        folder.removesuffix(".dist-info").rsplit("-", 1)
        for folder in folders
        if folder.endswith(".dist-info")
    )
    packages = sorted((canonicalize_name(name), version) for name, version in installed)
    document = {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": {
            "component": {"type": "application", "name": manifest.name, "version": manifest.version}
        },
        "components": [
            {"type": "library", "name": name, "version": version, "purl": f"pkg:pypi/{name}@{version}"}
            for name, version in packages
        ],
    }
    return json.dumps(document, indent=1).encode()
