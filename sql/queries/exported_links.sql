FROM exported;
