id: "$ID"
name: "$NAME"
icon: 🗂️
category: General
description: Browse and edit items

# The MCP servers that the channel may use, by the host's names for them.
servers: ["$ID"]

prompt:
  identity: You are the $NAME assistant. You help the user find and manage items.
  expertise:
    - Items, their status and their history
  # Replace these with the tools of your server.
  routing:
    - {intent: list, tool: list_items, when: [Show all items]}
    - {intent: get, tool: get_item, when: [Open item 12]}
    - {intent: create, tool: create_item, when: [Add an item called Draft]}
    - {intent: update, tool: update_item, when: [Mark item 12 as done]}
    - {intent: delete, tool: delete_item, when: [Delete item 12]}
    - {intent: analytics, tool: get_item_stats, when: ["How many items are open?"]}

defaultApp: items
# These apps use the built-in views. For your own, add "file: NAME" and NAME.html.
apps:
  - id: items
    name: Items
    icon: 📋
    opens: item
    intake:
      category: data-grid
      question: Filter items by name, status, or date.
      skipLabel: All items
  - id: item
    name: Item
    icon: 🔎
    intake:
      category: detail-card
      question: Which item? Provide a name or ID.
