"""One function for each read tool. A write tool's code is in tools/, and never here."""

import json

import boto3

s3 = boto3.client("s3")


def get_service(service: str) -> dict:
    return json.load(s3.get_object(Bucket="example-ops", Key=f"services/{service}.json")["Body"])
