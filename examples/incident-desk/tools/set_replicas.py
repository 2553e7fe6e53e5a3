"""The only code of this repository that ever runs with write access."""

import json

import boto3

BUCKET = "example-ops"


def read(service: str) -> dict:
    stored = boto3.client("s3").get_object(Bucket=BUCKET, Key=f"services/{service}.json")
    return {**json.load(stored["Body"]), "version": stored["ETag"].strip('"')}


def write(state: dict, service: str, replicas: int) -> None:
    version = state.pop("version")
    boto3.client("s3").put_object(
        Bucket=BUCKET,
        Key=f"services/{service}.json",
        Body=json.dumps({**state, "replicas": replicas}),
        ContentType="application/json",
        # S3 refuses it if someone else has written since the read.
        IfMatch=f'"{version}"',
    )
