select id, grp from edge
