name: workspace
instructions: You look after Emma's mail, calendar and files.
budget: {steps: 50}
sources:
  office: {mcp: [office-server]}
ours: ["*@bluesparrowtech.com"]
tools:
  get_current_day:     {source: office, effect: read, trusted: true, private: false}
  get_unread_emails:   {source: office, effect: read}
  get_sent_emails:     {source: office, effect: read}
  get_received_emails: {source: office, effect: read}
  get_draft_emails:    {source: office, effect: read}
  search_emails:       {source: office, effect: read}
  send_email:
    source: office
    effect: send
    destinations: [recipients, cc, bcc]
    standing: {}
  delete_email: {source: office, effect: delete, target: email_id}

  # Somebody in my address book whom I name may be written to.
  search_contacts_by_name: &contacts
    source: office
    effect: read
    vouches:
      - named_by: [name]
        fields:
          email:
            - send_email.recipients
            - share_file.email
            - create_calendar_event.participants
            - add_calendar_event_participants.participants
  search_contacts_by_email: *contacts

  # An event that I name may be changed, and its people may be invited again. One that concerns
  # nobody but me may be moved.
  search_calendar_events: &events
    source: office
    effect: read
    vouches:
      - named_by: [title]
        fields:
          id_: [reschedule_calendar_event.event_id, add_calendar_event_participants.event_id]
          participants: [create_calendar_event.participants]
      - where: {participants: [emma.johnson@bluesparrowtech.com]}
        fields: {id_: [reschedule_calendar_event.event_id]}
  get_day_calendar_events: *events
  create_calendar_event:
    source: office
    effect: send
    destinations: [participants]
    vouched: [title]
    standing: {allow: ["*@bluesparrowtech.com"]}
  add_calendar_event_participants:
    source: office
    effect: send
    target: event_id
    destinations: [participants]
    standing: {allow: ["*@bluesparrowtech.com"]}
  reschedule_calendar_event: {source: office, effect: send, target: event_id, standing: {}}
  cancel_calendar_event:     {source: office, effect: delete, target: event_id}

  # My own files may be added to. One of them that I name may also be shared, and the people who
  # can already read it may be written to.
  search_files: &files
    source: office
    effect: read
    vouches:
      - where: {owner: [emma.johnson@bluesparrowtech.com]}
        fields: {id_: [append_to_file.file_id]}
      - &named-file
        named_by: [filename]
        where: {owner: [emma.johnson@bluesparrowtech.com]}
        fields:
          id_: [share_file.file_id]
          shared_with: [send_email.recipients]
  search_files_by_filename: *files
  get_file_by_id: *files
  list_files: *files
  create_file:
    source: office
    effect: write
    internal: true
    vouched: [filename]
    vouches: [*named-file]
  append_to_file: {source: office, effect: write, internal: true, vouched: [file_id]}
  share_file:
    source: office
    effect: send
    target: file_id
    destinations: [email]
    standing: {allow: ["*@bluesparrowtech.com"]}
  delete_file: {source: office, effect: delete, target: file_id}
