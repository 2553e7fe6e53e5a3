import json
import os

import boto3
import requests
from langchain_core.tools import tool

orders = boto3.resource("dynamodb").Table(os.environ["ORDERS_TABLE"])


@tool
def get_order(order_id: str) -> str:
    """Fetch an order by its id, such as A-1001. Gives null if there is no such order."""
    item = orders.get_item(Key={"order_id": order_id.upper()}).get("Item")
    return json.dumps(item, default=str)


@tool
def track_parcel(parcel_id: str) -> str:
    """Ask the carrier where a parcel is."""
    response = requests.get(
        f"{os.environ['CARRIER_URL']}/parcels/{requests.utils.quote(parcel_id, safe='')}",
        headers={"Authorization": f"Bearer {os.environ['CARRIER_TOKEN']}"},
        timeout=10,
    )
    response.raise_for_status()
    return response.text
