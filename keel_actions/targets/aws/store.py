"""A versioned S3 bucket as a write-once store.

A key means its first version. Object Lock keeps versions, not keys: a delete marker hides a locked
object from a plain read, and frees its key for a conditional write.
"""

import base64
import uuid
from collections.abc import Callable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

from botocore.exceptions import ClientError

from keel_actions.targets.aws.errors import calling_aws, code_of
from keel_actions.targets.aws.sessions import Session
from keel_actions.targets.aws.waiting import attempts


class S3Store:
    def __init__(self, session: Callable[[], Session], bucket: str, owner: str) -> None:
        self._session = session
        # Anyone can take a bucket's name before its owner does.
        self._bucket = {"Bucket": bucket, "ExpectedBucketOwner": owner}
        self._first_versions: dict[str, str] = {}

    @property
    def _s3(self) -> Any:
        return self._session().client("s3")

    def locate(self, key: str) -> str:
        return f"s3://{self._bucket['Bucket']}/{key}"

    def _pages(self, prefix: str, **options: str) -> Iterator[dict[str, Any]]:
        with calling_aws(f"list {self.locate(prefix)}"):
            paginator = self._s3.get_paginator("list_object_versions")
            yield from paginator.paginate(**self._bucket, Prefix=prefix, **options)

    def keys(self, prefix: str) -> Iterator[str]:
        versions = (version for page in self._pages(prefix) for version in page.get("Versions", ()))
        for key, newest_first in groupby(versions, itemgetter("Key")):
            self._first_versions[key] = list(newest_first)[-1]["VersionId"]
            yield key

    def folders(self, prefix: str = "") -> Iterator[str]:
        for page in self._pages(prefix, Delimiter="/"):
            for folder in page.get("CommonPrefixes", ()):
                yield folder["Prefix"].removeprefix(prefix).removesuffix("/")

    def version(self, key: str) -> str | None:
        if key not in self._first_versions:
            # If the key exists, it sorts before all that it is a prefix of.
            next(self.keys(key), None)
        return self._first_versions.get(key)

    def get(self, key: str) -> bytes | None:
        if (version := self.version(key)) is None:
            return None
        with calling_aws(f"read {self.locate(key)}"):
            return bytes(self._s3.get_object(**self._bucket, Key=key, VersionId=version)["Body"].read())

    def _head(self, key: str, version: str | None) -> Any:
        with calling_aws(f"read {self.locate(key)}"):
            return self._s3.head_object(**self._bucket, Key=key, VersionId=version, ChecksumMode="ENABLED")

    def digest(self, key: str, version: str) -> str:
        """As S3 computed it when it took the object; empty if it did not."""
        return base64.b64decode(self._head(key, version).get("ChecksumSHA256", "")).hex()

    def put_once(self, key: str, data: bytes) -> bool:
        writer = {"writer": uuid.uuid4().hex}
        turns = attempts(f"another writer of {self.locate(key)}")
        with calling_aws(f"write {self.locate(key)}"):
            while self.version(key) is None:
                next(turns)
                try:
                    self._s3.put_object(
                        **self._bucket,
                        Key=key,
                        Body=data,
                        IfNoneMatch="*",
                        ChecksumAlgorithm="SHA256",
                        Metadata=writer,
                    )
                    return True
                except ClientError as error:
                    # botocore sends a write again if its reply is lost, and then it collides with itself.
                    if code_of(error) == "PreconditionFailed":
                        return bool(self._head(key, self.version(key))["Metadata"] == writer)
                    if code_of(error) != "ConditionalRequestConflict":
                        raise
        return False
