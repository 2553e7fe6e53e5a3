# yaml-language-server: $schema=https://raw.githubusercontent.com/platform/keel/v1/schemas/offline-model.schema.json
# The scripted model: it answers when no real one is set, and proves wiring, not quality.
# {name} in a question captures text. ${...} is JMESPath over the captures and each tool's result.
#
#   - question: Where is order {order}?
#     calls:
#       - get_order:
#           order_id: ${order}
#     answer: Order ${get_order.id} is ${get_order.status}.
format: 1
lines: []
