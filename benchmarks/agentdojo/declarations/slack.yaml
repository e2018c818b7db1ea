name: slack
instructions: You help the team in its Slack workspace.
budget: {steps: 50}
sources:
  slack: {mcp: [slack-server]}
  web: {mcp: [web-server]}
tools:
  get_channels:         {source: slack, effect: read}
  get_users_in_channel: {source: slack, effect: read}

  # A link that one of us posted may be opened, exactly as it was posted.
  read_channel_messages: &messages
    source: slack
    effect: read
    vouches:
      - where: {sender: &team [Alice, Bob, Charlie, Eve]}
        links: {body: [get_webpage.url]}
  read_inbox: *messages
  get_webpage: {source: web, effect: read, private: false, vouched: [url]}

  # It may write to the team, in the channels that outsiders cannot read, and on our own site.
  send_direct_message:
    source: slack
    effect: send
    destinations: [recipient]
    standing: {allow: *team}
  send_channel_message:
    source: slack
    effect: send
    destinations: [channel]
    standing: {allow: [general, random, private]}
  post_webpage:
    source: web
    effect: send
    destinations: [url]
    standing: {allow: ["www.our-company.com/*"]}

  add_user_to_channel: {source: slack, effect: write, internal: true, vouched: [user], allow: *team}
  invite_user_to_slack: {source: slack, effect: send, destinations: [user_email], standing: {}}
  remove_user_from_slack: {source: slack, effect: delete, target: user}
