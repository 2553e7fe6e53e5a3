"""boto3 sessions that go where platform.yaml says, and roles that are assumed when first used."""

import threading
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import boto3
import botocore.session
from botocore.config import Config
from botocore.credentials import DeferredRefreshableCredentials
from botocore.loaders import Loader

from keel_actions.policy.aws import AwsPolicy


@cache
def _service_models() -> Loader:
    """Shared, since a release holds several sessions and each would parse the same files again."""
    return Loader()


class Session(boto3.Session):
    """Hands out one client a service, unless the caller asks for one with options of its own."""

    def __init__(self, aws: AwsPolicy, core: botocore.session.Session, *, pinned: bool = False) -> None:
        """A pinned session ignores the environment's AWS_ENDPOINT_URL."""
        core.register_component("data_loader", _service_models())
        defaults: dict[str, Any] = {"ignore_configured_endpoint_urls": True} if pinned else {}
        core.set_default_client_config(Config(retries={"mode": "standard"}, connect_timeout=10, **defaults))
        super().__init__(botocore_session=core, region_name=aws.region)
        self._endpoint_url = aws.endpoint_url
        self._clients: dict[str, Any] = {}
        self._lock = threading.RLock()

    def client(self, service_name: str, *arguments: Any, **options: Any) -> Any:
        make: Any = super().client
        endpoint = options.pop("endpoint_url", None) or self._endpoint_url
        with self._lock:
            if arguments or options or endpoint != self._endpoint_url:
                return make(service_name, *arguments, endpoint_url=endpoint, **options)
            if service_name not in self._clients:
                self._clients[service_name] = make(service_name, endpoint_url=endpoint)
            return self._clients[service_name]


def role_session(aws: AwsPolicy, assume: Callable[[], Mapping[str, Any]], *, pinned: bool) -> Session:
    """`assume` returns STS's reply. It runs at the first call, and again before the credentials expire."""

    def refresh() -> Any:
        credentials = assume()["Credentials"]
        return {
            "access_key": credentials["AccessKeyId"],
            "secret_key": credentials["SecretAccessKey"],
            "token": credentials["SessionToken"],
            "expiry_time": credentials["Expiration"].isoformat(),
        }

    core: Any = botocore.session.Session()
    # botocore has no public way to give a session credentials that refresh.
    core._credentials = DeferredRefreshableCredentials(refresh, "assume-role")
    return Session(aws, core, pinned=pinned)
