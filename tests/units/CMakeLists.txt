rankskew_unit(election journal)
