    //[family
    for id in $module$::Controller::ids(*params)? {
        team.push(Box::new($module$::Controller::new(*params, id$initial$)?));
    }
    //]
    //[!family
    team.push(Box::new($module$::Controller::new(*params$initial$)?));
    //]
