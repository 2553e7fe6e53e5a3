# yaml-language-server: $schema=https://raw.githubusercontent.com/platform/keel/v1/schemas/offline-model.schema.json
format: 1
lines:
  - question: Where is order {order}?
    calls:
      - get_order:
          order_id: ${order}
      - if: get_order.parcel_id
        track_parcel:
          parcel_id: ${get_order.parcel_id}
    answers:
      - if: get_order == null
        answer: I cannot find an order ${order}.
      - if: get_order.parcel_id == null
        answer: Order ${get_order.order_id} is ${get_order.status}, and has no parcel yet.
      - answer: Order ${get_order.order_id} is ${track_parcel.state} in ${track_parcel.place}.

  # A later turn: what earlier turns captured and fetched is still known.
  - question: Can I return it?
    answers:
      - if: get_order.final_sale
        answer: No, the ${get_order.item} was a final sale and cannot be returned.
      - answer: Yes, you can return the ${get_order.item}.
