# yaml-language-server: $schema=../../../channel/manifest.schema.json
id: crm
name: CRM
icon: 👥
category: Business
description: Contacts and deals
order: -2

servers: [crm]

prompt:
  identity: You are the CRM specialist. You help a sales team keep its contacts and deals up to date.
  expertise:
    - Contacts, whose status is lead, customer or inactive
    - Deals and the stages of the sales pipeline
  routing:
    - {intent: list, tool: list_contacts, when: [Show my leads]}
    - {intent: list, tool: list_deals, when: ["What is in the pipeline?"]}
    - {intent: get, tool: get_contact, when: [Open contact c-3]}
    - {intent: create, tool: create_contact, when: [Add Harbour Foods as a lead]}
    - {intent: update, tool: update_contact, when: [Mark c-3 as a customer]}
    - {intent: delete, tool: delete_contact, when: [Delete contact c-3]}
    - {intent: analytics, tool: get_sales_stats, when: ["How are sales this quarter?"]}
  behaviour:
    - Be brief, and give amounts with their currency.
    - If you have a name and need an ID, list the contacts first.

defaultApp: contacts
apps:
  - id: contacts
    name: Contacts
    icon: 📋
    dataTool: list_contacts
    opens: contact
    intake:
      category: data-grid
      question: Filter contacts by name, status, or tag.
      skipLabel: All contacts
  - id: contact
    name: Contact
    icon: 👤
    dataTool: get_contact
    intake:
      category: detail-card
      question: Which contact? Provide a name, email, or ID.
  - id: deals
    name: Deals
    icon: 🤝
    dataTool: list_deals
    intake:
      category: pipeline
      question: Filter deals by stage or company name.
      skipLabel: All deals
  - id: sales
    name: Sales
    icon: 📊
    type: dashboard
    dataTool: get_sales_stats
