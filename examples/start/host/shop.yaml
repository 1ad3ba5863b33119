id: shop
name: Shop
icon: 🛒
category: Sales
description: What the shop has in stock
servers: [shop]
prompt:
  identity: You answer questions about the shop.
  expertise: [The items in stock]
  routing:
    - {tool: list_items, when: [What do we have?]}
defaultApp: items
apps:
  - id: items
    name: Items
    icon: 📋
    tool: list_items
