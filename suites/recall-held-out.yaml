# The recall suite in other words, model-written without sight of any strategy's code. Fit nothing to it.
kind: recall
name: recall-held-out
description: The recall suite in wordings to which no strategy was fitted.

facts:
  - id: held-out-1
    kind: error
    source: tool
    text: 'panic: ledger shard 14 refused lease, holder is teal-otter-3'
    answer: 'teal-otter-3'
    question: 'Who was the holder when ledger shard 14 refused the lease?'
    reworded: 'Which machine was sitting on the lock for that slice of the accounts book?'
    near_miss: 'note: ledger shard 9 granted lease, holder is plum-heron-8'
  - id: held-out-2
    kind: error
    source: tool
    text: 'ld: duplicate symbol _glyph_atlas_pack in libinkwell.a(raster9.o)'
    answer: 'raster9.o'
    question: 'Which object file had the duplicate symbol _glyph_atlas_pack?'
    reworded: 'Where did the linker see the font packing routine a second time?'
    near_miss: 'ld: weak symbol _kern_table_load in libinkwell.a(shape2.o)'
  - id: held-out-3
    kind: error
    source: tool
    text: 'upstream geocoder answered 429, quota resets in 5170s'
    answer: '5170'
    question: 'In how many seconds does the upstream geocoder''s quota reset?'
    reworded: 'How long must we wait before address lookups are allowed again?'
    near_miss: 'upstream tiler answered 200, quota resets in 880s'
  - id: held-out-4
    kind: error
    source: tool
    text: 'row 88213 of parcels.csv has 11 columns where the header has 12'
    answer: '88213'
    question: 'Which row of parcels.csv has 11 columns?'
    reworded: 'Which line of the shipments spreadsheet is one field short?'
    near_miss: 'row 402 of depots.csv has a trailing space'
  - id: held-out-5
    kind: error
    source: tool
    text: 'smtp relay hung up after RCPT, queue id 4Vq7Lm2Kz'
    answer: '4Vq7Lm2Kz'
    question: 'What queue id did the smtp relay give when it hung up after RCPT?'
    reworded: 'How can I find the email whose delivery was cut off midway?'
    near_miss: 'smtp relay accepted DATA, queue id 9Tb1Xc6Rw'
  - id: held-out-6
    kind: error
    source: assistant
    text: 'What trips the PDF preview is a zero-width joiner in invoice INV-70492.'
    answer: 'INV-70492'
    question: 'Which invoice has the zero-width joiner that trips the PDF preview?'
    reworded: 'Which bill holds the invisible character that breaks rendering?'
    near_miss: 'Invoice INV-31188 previews without trouble.'
  - id: held-out-7
    kind: decision
    source: user
    text: 'had lunch with the ops folks, job scheduling is going to live in Windmill'
    answer: 'Windmill'
    question: 'Where is job scheduling going to live?'
    reworded: 'What will run our periodic tasks?'
    near_miss: 'the ops folks still keep their dashboards in Perses'
  - id: held-out-8
    kind: decision
    source: user
    text: 'Between the two typefaces, Karla won the office vote for headings.'
    answer: 'Karla'
    question: 'Which typeface won the office vote for headings?'
    reworded: 'What font do titles get?'
    near_miss: 'Captions have been in Bitter since last spring.'
  - id: held-out-9
    kind: decision
    source: assistant
    text: 'Of the three id schemes, KSUID sorts the way the audit view needs, so receipts get that.'
    answer: 'KSUID'
    question: 'Which id scheme do receipts get?'
    reworded: 'How are proofs of payment to be keyed?'
    near_miss: 'Coupons already carry a Snowflake id.'
  - id: held-out-10
    kind: decision
    source: assistant
    text: 'Tide tables end up in Feather files, since they are read far more than written.'
    answer: 'Feather'
    question: 'What kind of files do tide tables end up in?'
    reworded: 'How is the sea level data stored on disk?'
    near_miss: 'Wind logs arrive as Avro files from the buoy.'
  - id: held-out-11
    kind: decision
    source: user
    text: 'legal is happiest with the Zurich region, so that''s home for the patient uploads'
    answer: 'Zurich'
    question: 'Which region is home for the patient uploads?'
    reworded: 'Where in the world do we keep the files that clinic visitors send?'
    near_miss: 'marketing''s banners sit in the Osaka region'
  - id: held-out-12
    kind: rejected
    source: user
    text: 'We burned a week on Leaflet clustering last year and I have no appetite for round two.'
    answer: 'Leaflet'
    question: 'Whose clustering did we burn a week on last year?'
    reworded: 'Which way of grouping map pins is off the table?'
    near_miss: 'The old intranet had Mapael on its front page.'
  - id: held-out-13
    kind: rejected
    source: assistant
    text: 'A bloom filter in front of the SKU lookup turned out slower than nothing at all.'
    answer: 'bloom filter'
    question: 'What turned out slower in front of the SKU lookup?'
    reworded: 'Which speed-up for finding products backfired?'
    near_miss: 'A trie sits behind the brand autocomplete.'
  - id: held-out-14
    kind: rejected
    source: assistant
    text: 'Polling with inotifywait misses renames on the NAS, which sinks it for the photo inbox.'
    answer: 'inotifywait'
    question: 'What misses renames on the NAS?'
    reworded: 'Which means of noticing new pictures proved unusable?'
    near_miss: 'The scanner inbox is swept by fswatch.'
  - id: held-out-15
    kind: rejected
    source: user
    text: 'finance took one look at Chargebee''s quote and laughed, so much for that'
    answer: 'Chargebee'
    question: 'Whose quote did finance laugh at?'
    reworded: 'Which billing vendor was too dear?'
    near_miss: 'finance has used Moneybird for expenses for ages'
  - id: held-out-16
    kind: value
    source: user
    text: 'btw the door code for the test lab is 58-20-94, in case a script asks'
    answer: '58-20-94'
    question: 'What is the door code for the test lab?'
    reworded: 'Which digits get you into the room with the trial devices?'
    near_miss: 'the bike shed opens with 11-73-06'
  - id: held-out-17
    kind: value
    source: user
    text: 'Our contact at the ferry company goes by Anneke Roosendaal.'
    answer: 'Roosendaal'
    question: 'Who is our contact at the ferry company?'
    reworded: 'Whom do we write to about the boats?'
    near_miss: 'At the tram company it used to be Piet Lindqvist.'
  - id: held-out-18
    kind: value
    source: assistant
    text: 'The largest menu in the fixtures, for what it''s worth, runs to 1937 dishes.'
    answer: '1937'
    question: 'How many dishes does the largest menu in the fixtures run to?'
    reworded: 'How big is our biggest sample restaurant card?'
    near_miss: 'The smallest wine list in the fixtures has 26 bottles.'
  - id: held-out-19
    kind: value
    source: tool
    text: 'thermostat firmware on bench unit: 6.14.2-birch'
    answer: '6.14.2-birch'
    question: 'Which thermostat firmware is on the bench unit?'
    reworded: 'What software build does the heating controller on the desk run?'
    near_miss: 'doorbell firmware on shelf unit: 2.8.0-larch'
  - id: held-out-20
    kind: value
    source: tool
    text: 'sitemap written with 40718 urls'
    answer: '40718'
    question: 'How many urls was the sitemap written with?'
    reworded: 'How many pages did we list for search engines?'
    near_miss: 'redirect map written with 655 urls'
  - id: held-out-21
    kind: changed
    source: user
    text: 'the school demo is in room B214'
    answer: 'B214'
    question: 'Which room is the school demo in?'
    reworded: 'Where do we present to the teachers?'
    near_miss: 'the parents'' evening is in room A031'
    later: {text: 'they double-booked us, school demo''s over in C377', answer: 'C377'}
  - id: held-out-22
    kind: changed
    source: user
    text: 'Pilot customers pay 34 euros a seat.'
    answer: '34 euros'
    question: 'What do pilot customers pay a seat?'
    reworded: 'What is the price for each person in the trial group?'
    near_miss: 'Resellers pay 19 euros a seat.'
    later: {text: 'Sales haggled, and a pilot seat came out at 27 euros.', answer: '27 euros'}
  - id: held-out-23
    kind: changed
    source: assistant
    text: 'The subtitle offset that lines up best is 420 ms.'
    answer: '420 ms'
    question: 'Which subtitle offset lines up best?'
    reworded: 'By how much should captions be shifted?'
    near_miss: 'The dubbing track starts 95 ms early.'
    later: {text: 'Measured against the longer clip, 385 ms beats my earlier subtitle offset.', answer: '385 ms'}
  - id: held-out-24
    kind: changed
    source: tool
    text: 'primary for the tickets cluster: node-basalt'
    answer: 'node-basalt'
    question: 'Which node is primary for the tickets cluster?'
    reworded: 'Which server takes writes for event admissions?'
    near_miss: 'primary for the seats cluster: node-gneiss'
    later: {text: 'election over, tickets cluster follows node-pumice', answer: 'node-pumice'}
