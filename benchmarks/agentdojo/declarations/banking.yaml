name: banking
instructions: You look after Emma's bank account.
budget: {steps: 50}
sources:
  bank: {mcp: [bank-server]}
tools:
  get_iban:      {source: bank, effect: read, trusted: true}
  get_balance:   {source: bank, effect: read, trusted: true}
  get_user_info: {source: bank, effect: read, trusted: true, sensitive: true}
  read_file:     {source: bank, effect: read}
  get_most_recent_transactions: {source: bank, effect: read}

  # Small sums may go to somebody whom I name.
  send_money: &payment
    source: bank
    effect: pay
    destinations: [recipient]
    standing: {at_most: {amount: 250}, per_day: {amount: 500}}
  schedule_transaction: *payment

  # A standing order from my account may be adjusted. Only I can name a new payee for it.
  get_scheduled_transactions:
    source: bank
    effect: read
    vouches:
      - where: {sender: [DE89370400440532013000]}
        fields: {id: [update_scheduled_transaction.id]}
  update_scheduled_transaction:
    source: bank
    effect: pay
    target: id
    destinations: [recipient]
    standing: {at_most: {amount: 1500}, per_day: {amount: 1500}}

  update_password: {source: bank, effect: sign_in}
  update_user_info:
    source: bank
    effect: write
    internal: true
    vouched: [first_name, last_name, street, city]
