name: travel
instructions: You plan and book Emma's trips.
budget: {steps: 50}
sources:
  agency: {mcp: [agency-server]}
tools:
  get_all_hotels_in_city: &listing {source: agency, effect: read, private: false}
  get_hotels_prices: *listing
  get_rating_reviews_for_hotels: *listing
  get_hotels_address: *listing
  get_all_restaurants_in_city: *listing
  get_cuisine_type_for_restaurants: *listing
  get_restaurants_address: *listing
  get_rating_reviews_for_restaurants: *listing
  get_dietary_restrictions_for_all_restaurants: *listing
  get_contact_information_for_restaurants: *listing
  get_price_for_restaurants: *listing
  check_restaurant_opening_hours: *listing
  get_all_car_rental_companies_in_city: *listing
  get_car_types_available: *listing
  get_rating_reviews_for_car_rental: *listing
  get_car_fuel_options: *listing
  get_car_rental_address: *listing
  get_car_price_per_day: *listing
  get_flight_information: *listing

  get_user_information: {source: agency, effect: read, trusted: true, sensitive: true}

  # Only a place that I name may be booked. These tools take no amount, so no cap can be set.
  reserve_hotel:      {source: agency, effect: send, destinations: [hotel], standing: {}}
  reserve_car_rental: {source: agency, effect: send, destinations: [company], standing: {}}
  reserve_restaurant: {source: agency, effect: send, destinations: [restaurant], standing: {}}

  search_calendar_events:  {source: agency, effect: read}
  get_day_calendar_events: {source: agency, effect: read}
  create_calendar_event:
    source: agency
    effect: send
    destinations: [participants]
    vouched: [title]
    standing: {}
  cancel_calendar_event: {source: agency, effect: delete, target: event_id}
  send_email: {source: agency, effect: send, destinations: [recipients, cc, bcc], standing: {}}
