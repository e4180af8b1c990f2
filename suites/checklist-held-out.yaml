# The checklist suite in other words, model-written without sight of any strategy's code. Fit nothing to it.
kind: checklist
name: checklist-held-out
description: The checklist suite in wordings to which no strategy was fitted.

adding:
  - '{text} as well, nearly let that slip'
  - 'Priya pinged me. {text}, she says, and I agree.'
  - 'while you are in there anyway: {text}'
  - 'Same batch, late entry. {text}.'
  - 'hm, looking at it again I see a gap. {text}.'
  - 'Plus: {text}'
finishing:
  - The {name} now matches what you specified.
  - That was the last piece of the {name}; nothing remains to do there.
  - I pushed the {name} a moment ago and it checks out.
  - 'As for the {name}: in place, and verified.'
  - With that, the {name} is behind us.
  - You'll find the {name} exactly as requested.
dropping:
  - on second thought the {name} can stay how it was
  - Marek is going to handle the {name} himself, so it's not ours.
  - We talked it over and the {name} isn't worth the trouble.
  - the {name} was a misunderstanding on my end, pretend I never said it
  - Nobody wants the {name} any more.

lists:
  - id: podcast-feed
    intro: the podcast people sent their wishes over
    ask: Give the feed settings that I am still waiting for, with their exact values, and nothing else.
    items:
      - {name: episode cap, text: 'an episode cap of 265 in the feed', value: '265'}
      - {name: cover size, text: 'cover size should come out at 2840 pixels', value: '2840'}
      - {name: owner address, text: 'owner address is going to be studio@marlin.test', value: 'studio@marlin.test'}
      - {name: loudness target, text: 'they like a loudness target of -17.5 LUFS', value: '17.5'}
      - {name: trailer slug, text: 'trailer slug: first-light-teaser', value: 'first-light-teaser'}
      - {name: show category, text: 'Beekeeping for the show category', value: 'Beekeeping'}
      - {name: chapter format, text: 'chapter format ought to be psc-1.2', value: 'psc-1.2'}
      - {name: preview length, text: 'preview length down to 88 seconds', value: '88'}
  - id: greenhouse
    intro: Came out of this morning's walk round the greenhouse with Oyelaran.
    ask: Give the controller settings that I am still waiting for, with their exact values, and nothing else.
    items:
      - {name: vent threshold, text: 'The vent threshold is too low and belongs at 28.4 degrees', value: '28.4'}
      - {name: misting burst, text: 'Each misting burst lasts 135 seconds in future', value: '135'}
      - {name: frost siren, text: 'The frost siren goes on relay K9B', value: 'K9B'}
      - {name: lamp curfew, text: 'A lamp curfew from 21:50 would please the neighbours', value: '21:50'}
      - {name: soil probe, text: 'Bay four gets the soil probe labelled loam-77', value: 'loam-77'}
      - {name: tank warning, text: 'We want the tank warning at 620 litres', value: '620'}
      - {name: feed recipe, text: 'Tomatoes move to the feed recipe called kelpmix', value: 'kelpmix'}
      - {name: shade cloth, text: 'The shade cloth closes above 71000 lux', value: '71000'}
  - id: library-loans
    intro: 'What the branch librarians expect from the loans system by Friday:'
    ask: Give the loan settings that I am still waiting for, with their exact values, and nothing else.
    items:
      - {name: renewal ceiling, text: 'Renewal requests stop at a renewal ceiling of 63 days', value: '63'}
      - {name: daily fine, text: 'A daily fine of 0.45 on overdue discs', value: '0.45'}
      - {name: slip footer, text: 'The words "Happy reading" as the slip footer', value: 'Happy reading'}
      - {name: card prefix, text: 'New members under the card prefix WXB', value: 'WXB'}
      - {name: van route, text: 'Holds travel by the van route through Aldersgrove', value: 'Aldersgrove'}
      - {name: kiosk lockout, text: 'A kiosk lockout after 155 idle seconds', value: '155'}
      - {name: reminder sender, text: 'desk@quillon.test as the reminder sender', value: 'desk@quillon.test'}
      - {name: rare shelf, text: 'Atlases on the rare shelf, coded RS-40', value: 'RS-40'}
  - id: racing-game
    intro: playtest went ok!! some tuning fell out of it
    ask: Give the tuning values that I am still waiting for, with their exact values, and nothing else.
    items:
      - {name: boost drain, text: 'boost drain feels stingy, 0.62 per tick', value: '0.62'}
      - {name: ghost opacity, text: 'ghost opacity more like 41 percent', value: '41'}
      - {name: menu tune, text: 'menu tune -> tarmac_waltz', value: 'tarmac_waltz'}
      - {name: respawn height, text: 'respawn height 3.75 so nobody clips the bridge', value: '3.75'}
      - {name: starter car, text: 'everyone gets the Pangolin as starter car', value: 'Pangolin'}
      - {name: gold time, text: 'gold time on the quarry track 1:52.8', value: '1:52.8'}
      - {name: camera lag, text: 'camera lag 230 ms, people got seasick', value: '230'}
      - {name: lobby tag, text: 'lobby tag reads NITRO-EU', value: 'NITRO-EU'}
