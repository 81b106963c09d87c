/* The tables whose rows come from the loop: see census.h. */
#pragma once

enum census_subject { CENSUS_COLLECTIONS, CENSUS_FLOWS, CENSUS_CONNECTORS, CENSUS_NODES, CENSUS_SUBJECTS };
