FROM scores;
