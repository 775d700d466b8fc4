select id from edge
